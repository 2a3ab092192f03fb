// The page's tables as they will be written, and the editing of a cell's text.

import { activeTable, byId, cellAt, edit, element, enqueue, overlap, select, selection, state } from "./state.js";

const tables = byId("tables");
const places = new WeakMap(); // from an element to its table's index and its cell
let elements = new Map(); // the other way
let drawn = null;

// Gives `parent` a child for each key. Those at either end whose keys are the same stay, since laying out a dense table
// anew takes longer than all the rest of a change. `remake` gets the index, and an old child if one is left.
function patch(parent, keys, remake) {
  const old = [...parent.children];
  const most = Math.min(old.length, keys.length);
  let [first, last] = [0, 0];
  while (first < most && old[first].key === keys[first]) ++first;
  while (last < most - first && old.at(-1 - last).key === keys.at(-1 - last)) ++last;
  const spare = old.slice(first, old.length - last);
  for (let i = first; i < keys.length - last; ++i) {
    const [before, next] = [spare.shift(), old[old.length - last] ?? null];
    const made = Object.assign(remake(i, before), { key: keys[i] });
    if (!before) parent.insertBefore(made, next);
    else if (before !== made) before.replaceWith(made);
  }
  for (const left of spare) left.remove();
}

function cellOf(key) {
  const [tag, rowSpan, colSpan, unsure, text] = JSON.parse(key);
  return element(tag, { rowSpan, colSpan, className: unsure ? "unsure" : "" }, text);
}

function drawCells(grid, table, index) {
  const rows = table.rows.slice(1).map(() => []);
  for (const cell of table.cells) rows[cell.rows.first].push(cell);
  const tagOf = (down) => (down.first < table.header_rows ? "th" : "td");
  const keyOf = ({ rows: down, columns: across, unsure, text }) =>
    JSON.stringify([tagOf(down), down.end - down.first, across.end - across.first, unsure, text]);
  const keys = rows.map((cells) => cells.map(keyOf));
  patch(grid, keys.map(String), (row, made = element("tr")) => {
    patch(made, keys[row], (i) => cellOf(keys[row][i]));
    return made;
  });
  for (const [row, cells] of rows.entries()) {
    for (const [i, made] of [...grid.children[row].children].entries()) {
      places.set(made, { index, cell: cells[i] });
      elements.set(cells[i], made);
    }
  }
}

function drawTable(table, index) {
  const parts = () => [element("h2"), element("ul", { className: "doubts" }), element("table", { role: "grid" })];
  const section = tables.children[index] ?? tables.appendChild(element("section", {}, ...parts()));
  const [title, doubts, grid] = section.children;
  const size = `${table.rows.length - 1} × ${table.columns.length - 1}`;
  const about = state.page.reviewed ? size : `${size}, score ${table.score.toFixed(2)}`;
  title.replaceChildren(`${table.caption || `Table ${index + 1}`} `, element("small", {}, about));
  doubts.replaceChildren(...table.doubts.map((doubt) => element("li", {}, doubt)));
  drawCells(grid, table, index);
}

export function drawGrid() {
  if (drawn !== state.page) {
    drawn = state.page;
    elements = new Map();
    byId("messages").replaceChildren(...drawn.messages.map((message) => element("li", {}, message)));
    while (tables.children.length > drawn.tables.length) tables.lastChild.remove();
    drawn.tables.forEach(drawTable);
    byId("no-table").hidden = !drawn.shown || drawn.tables.length > 0;
  }
  for (const selected of tables.querySelectorAll("[aria-selected]")) selected.ariaSelected = null;
  if (!activeTable()) return;
  const slots = selection();
  for (const cell of activeTable().cells) if (overlap(cell, slots)) elements.get(cell).ariaSelected = true;
}

export function revealSelection() {
  if (!activeTable()) return;
  for (const shown of [elements.get(cellAt(state.focus)), document.querySelector("#marks .selection")]) {
    shown.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
}

export function typeText() {
  const { table } = state;
  const cell = cellAt(state.focus);
  const input = element("input", { value: cell.text, ariaLabel: "The cell's text", dir: "auto" });
  let isOpen = true;
  const close = (keep) => {
    if (!isOpen) return;
    isOpen = false;
    input.remove();
    if (keep && input.value !== cell.text)
      enqueue(() => edit("type", { table, rows: cell.rows, columns: cell.columns, text: input.value }));
  };
  input.addEventListener("blur", () => close(true));
  input.addEventListener("keydown", (event) => {
    event.stopPropagation();
    if (!event.isComposing && ["Enter", "Escape"].includes(event.key)) close(event.key === "Enter");
  });
  elements.get(cell).append(input);
  input.focus();
  input.select();
}

function selectAt(event, extending) {
  const { index, cell } = places.get(event.target) ?? {};
  if (cell && (!extending || index === state.table))
    select(index, { columns: cell.columns.first, rows: cell.rows.first }, extending);
}

tables.addEventListener("pointerdown", (event) => selectAt(event, event.shiftKey));
tables.addEventListener("pointerover", (event) => event.buttons === 1 && selectAt(event, true));
tables.addEventListener("dblclick", (event) => places.has(event.target) && enqueue(typeText));
