// What the buttons and the keys do.

import { revealSelection, typeText } from "./grid.js";
import { pixelSize } from "./sheet.js";
import { activeTable, byId, cellAt, clamp, edit, openPage, say, select, selection, state, update } from "./state.js";

const hasTable = () => Boolean(activeTable());
const isShown = () => state.page.shown;

function stepThroughPages(step) {
  const { pages } = state.overview;
  const place = pages.findIndex((page) => page.index === state.page.index);
  return openPage(pages.at((place + step) % pages.length).index);
}

function stepThroughTables(step) {
  select((state.table + step + state.page.tables.length) % state.page.tables.length, { columns: 0, rows: 0 });
  revealSelection();
}

async function accept() {
  if (!state.page.reviewed) await edit("mark", { reviewed: true });
  const next = state.overview.pages.find((page) => !page.reviewed && page.standing !== "failed");
  return next ? openPage(next.index) : say("Every page that can be read is reviewed.");
}

function markHeader() {
  const { end } = selection().rows;
  return edit("header", { rows: end === activeTable().header_rows ? 0 : end });
}

// Round the selection's four sides, and then the whole table.
function chooseLine() {
  const { columns, rows } = selection();
  const choices = [
    { axis: "columns", line: columns.end },
    { axis: "rows", line: rows.end },
    { axis: "columns", line: columns.first },
    { axis: "rows", line: rows.first },
    "table",
    null,
  ];
  const chosen = choices.findIndex((choice) => JSON.stringify(choice) === JSON.stringify(state.line));
  update({ line: choices[(chosen + 1) % choices.length] });
}

async function removeLine() {
  await edit("remove-line", state.line);
  update({ line: null });
}

function newTable() {
  const { width, height } = state.page;
  update({ frame: { x: width / 10, y: height / 4, width: 0.8 * width, height: height / 4 }, line: null });
  document.querySelector("#marks .frame").scrollIntoView({ block: "nearest" });
  say("Drag over the table. Or move the frame with the arrows, size it with Shift, and press Enter.");
}

function zoom(factor) {
  update({ zoom: clamp(state.zoom * factor, 0.5, 8) });
  revealSelection();
}

// Each has its keys, what it does, when it may, and the words that the help has for it.
export const COMMANDS = {
  accept: {
    keys: ["a"],
    run: accept,
    when: isShown,
    help: "Marks the page as right, and opens the most doubtful that is left",
  },
  mark: {
    keys: ["x"],
    run: () => edit("mark", { reviewed: !state.page.reviewed }),
    when: isShown,
    help: "Marks the page as reviewed, or no longer",
  },
  next: { keys: ["n"], run: () => stepThroughPages(1), help: "Opens the next page of the list" },
  previous: { keys: ["p"], run: () => stepThroughPages(-1), help: "Opens the one before" },
  nextTable: { keys: ["]"], run: () => stepThroughTables(1), when: hasTable, help: "Selects the page's next table" },
  previousTable: { keys: ["["], run: () => stepThroughTables(-1), when: hasTable, help: "Selects the one before" },
  place: {
    keys: ["Enter"],
    run: () => edit("draw", state.frame),
    when: () => state.frame,
    help: "Reads the table in the frame",
  },
  type: { keys: ["Enter", "F2"], run: typeText, when: hasTable, help: "Edits the cell's text" },
  merge: { keys: ["m"], run: () => edit("merge", selection()), when: hasTable, help: "Merges the selected cells" },
  split: { keys: ["s"], run: () => edit("split", selection()), when: hasTable, help: "Splits a merged cell" },
  header: {
    keys: ["h"],
    run: markHeader,
    when: hasTable,
    help: "Ends the header with this row, or if it ends here, removes it",
  },
  divideColumn: {
    keys: ["c"],
    run: () => edit("divide", { axis: "columns", ...selection() }),
    when: hasTable,
    help: "Adds a line at the widest gap between the selected words",
  },
  divideRow: {
    keys: ["r"],
    run: () => edit("divide", { axis: "rows", ...selection() }),
    when: hasTable,
    help: "The same between lines of text",
  },
  chooseLine: {
    keys: ["l"],
    run: chooseLine,
    when: hasTable,
    help: "Chooses each line round the selection in turn, and then the whole table",
  },
  removeLine: {
    keys: ["Delete", "Backspace"],
    run: removeLine,
    when: () => state.line?.axis,
    help: "Removes the chosen line. An outer one takes its row or column with it",
  },
  newTable: {
    keys: ["t"],
    run: newTable,
    when: isShown,
    help: "Shows a frame for a new table. The arrows move it, and with Shift size it",
  },
  deleteTable: { keys: ["d"], run: () => edit("delete"), when: hasTable, help: "Deletes the table" },
  undo: {
    keys: ["Ctrl+z", "u"],
    run: () => edit("undo"),
    when: () => state.page.can_undo,
    help: "Undoes the last change to this page",
  },
  redo: {
    keys: ["Ctrl+Shift+z", "Ctrl+y"],
    run: () => edit("redo"),
    when: () => state.page.can_redo,
    help: "Makes it again",
  },
  reset: { keys: [], run: () => edit("reset"), when: isShown, help: "Goes back to what the models find" },
  cancel: {
    keys: ["Escape"],
    run: () => update({ line: null, frame: null }),
    help: "Lets go of the line or the frame",
  },
  zoomIn: { keys: ["+", "="], run: () => zoom(1.4), help: "Zooms in" },
  zoomOut: { keys: ["-"], run: () => zoom(1 / 1.4), help: "Zooms out" },
  export: {
    keys: ["e"],
    run: () => byId("export").showModal(),
    help: "Offers the tables, a template and the commands that teach",
  },
  help: { keys: ["?"], run: () => byId("help").showModal(), help: "Shows this" },
};

export const isPossible = (command) => Boolean(state.page && (!command.when || command.when()));

function moveFrame(across, down, sizes) {
  const step = Math.max(state.page.width, state.page.height) / 100;
  const { x, y, width, height } = state.frame;
  const moved = sizes
    ? { width: Math.max(width + across * step, step), height: Math.max(height + down * step, step) }
    : { x: x + across * step, y: y + down * step };
  update({ frame: { ...state.frame, ...moved } });
}

// The way is the screen's, so it is turned with the table.
function moveLine(x, y, far) {
  const step = (far ? 10 : 1) * pixelSize();
  const way = new DOMPoint(x * step, y * step).matrixTransform(
    new DOMMatrix().rotate(-90 * Math.round(activeTable().angle / 90)),
  );
  if (state.line === "table") return edit("move", { across: way.x, down: way.y });
  const by = state.line.axis === "columns" ? way.x : way.y;
  return Math.abs(by) > step / 2 && edit("move-line", { ...state.line, by });
}

export function arrow(across, down, shift) {
  if (state.frame) return moveFrame(across, down, shift);
  if (!hasTable()) return;
  if (state.line) return moveLine(across, down, shift);
  const cell = cellAt(state.focus);
  const beyond = (axis, way) => [cell[axis].first - 1, state.focus[axis], cell[axis].end][way + 1];
  select(state.table, { columns: beyond("columns", across), rows: beyond("rows", down) }, shift);
  revealSelection();
}
