// The page's picture with the tables' lines on it, and what the mouse does there.

import { AXES, activeTable, byId, clamp, edit, element, enqueue, select, selection, state, update } from "./state.js";

const STRIP = 11; // pixels
const LEAST_DRAG = 3;
const LEAST_FRAME = 12;

const sheet = byId("sheet");
const marks = byId("marks");

function shape(tag, attributes) {
  const made = document.createElementNS(sheet.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

function boxOf(table, { columns, rows }) {
  const [x, y] = [table.columns[columns.first], table.rows[rows.first]];
  return { x, y, width: table.columns[columns.end] - x, height: table.rows[rows.end] - y };
}

const topRows = (table, count) =>
  boxOf(table, { columns: { first: 0, end: table.columns.length - 1 }, rows: { first: 0, end: count } });

function controlsOf(table, whole, pixel) {
  const { x, y, width, height } = whole;
  const [side, before] = [STRIP * pixel, (STRIP + 4) * pixel];
  const lines = AXES.flatMap((axis) =>
    table[axis].map((at, line) => {
      const ends =
        axis === "columns" ? { x1: at, x2: at, y1: y, y2: y + height } : { x1: x, x2: x + width, y1: at, y2: at };
      const chosen = state.line?.axis === axis && state.line.line === line;
      return shape("line", { ...ends, "data-axis": axis, "data-line": line, class: chosen ? "chosen" : "" });
    }),
  );
  return [
    shape("rect", { ...boxOf(table, selection()), class: "selection" }),
    shape("rect", { x, y: y - before, width, height: side, class: "strip", "data-axis": "columns" }),
    shape("rect", { x: x - before, y, width: side, height, class: "strip", "data-axis": "rows" }),
    shape("rect", {
      x: x - before,
      y: y - before,
      width: side,
      height: side,
      class: state.line === "table" ? "handle chosen" : "handle",
    }),
    ...lines,
  ];
}

function marksOf(table, index, pixel) {
  const active = index === state.table;
  const whole = topRows(table, table.rows.length - 1);
  const walls = table.cells.map((cell) => {
    const { x, y, width, height } = boxOf(table, cell);
    return `M${x} ${y + height}h${width}v${-height}`;
  });
  const group = shape("g", { transform: `rotate(${table.angle})`, "data-table": index, class: active ? "active" : "" });
  group.append(
    shape("rect", { ...whole, class: "ground" }),
    shape("rect", { ...topRows(table, table.header_rows), class: "head" }),
    shape("path", {
      d: `M${whole.x} ${whole.y + whole.height}V${whole.y}h${whole.width}${walls.join("")}`,
      class: "walls",
    }),
    ...(active ? controlsOf(table, whole, pixel) : []),
  );
  return group;
}

// The page's units to a pixel of the screen.
export const pixelSize = () => state.page.width / ((byId("paper").clientWidth - 40) * state.zoom);

export function drawSheet() {
  const { index, width, height, shown, tables } = state.page;
  const pixel = pixelSize();
  sheet.setAttribute("viewBox", `0 0 ${width} ${height}`);
  Object.assign(byId("leaf").style, {
    width: `${width / pixel}px`,
    height: `${height / pixel}px`,
    display: shown ? "" : "none",
  });
  const src = `pages/${index}/picture`;
  if (shown && byId("picture").getAttribute("src") !== src) {
    // A new element, or the last page's picture would stay under this one's lines until it has loaded.
    byId("picture").replaceWith(element("img", { id: "picture", alt: "", src }));
  }
  marks.replaceChildren(...tables.map((table, i) => marksOf(table, i, pixel)));
  if (state.frame) marks.append(shape("rect", { ...state.frame, class: "frame" }));
}

// In the page's units, or in those of a table that lies at that angle.
function pointAt(event, angle = 0) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(
    DOMMatrix.fromMatrix(sheet.getScreenCTM()).rotate(angle).inverse(),
  );
  return { columns: x, rows: y };
}

function slotAt(event, table) {
  const point = pointAt(event, table.angle);
  return Object.fromEntries(AXES.map((axis) => [axis, table[axis].findLastIndex((edge) => edge <= point[axis])]));
}

// Each of these begins a drag, and gives what to do as it moves and as it ends.

function drawing(start) {
  update({ frame: null });
  const frameTo = (event) => {
    const [a, b] = [start, event].map((one) => pointAt(one));
    const [x, right] = [a, b].map((end) => clamp(end.columns, 0, state.page.width)).sort((p, q) => p - q);
    const [y, bottom] = [a, b].map((end) => clamp(end.rows, 0, state.page.height)).sort((p, q) => p - q);
    return { x, y, width: right - x, height: bottom - y };
  };
  return {
    move: (event) => update({ frame: frameTo(event) }),
    end(event) {
      const frame = frameTo(event);
      if (Math.max(frame.width, frame.height) < LEAST_FRAME * pixelSize()) update({ frame: null });
      else enqueue(() => edit("draw", frame));
    },
  };
}

function selecting(start, index) {
  const table = state.page.tables[index];
  select(index, slotAt(start, table), start.shiftKey);
  return { move: (event) => select(index, slotAt(event, table), true) };
}

function moving(start, line) {
  update({ line });
  const { angle } = activeTable();
  const wayTo = (event) =>
    AXES.map((axis) =>
      line === "table" || line.axis === axis ? pointAt(event, angle)[axis] - pointAt(start, angle)[axis] : 0,
    );
  return {
    move(event) {
      const shift = `translate(${wayTo(event).join(" ")})`;
      if (line === "table") marks.querySelector(".active").setAttribute("transform", `rotate(${angle}) ${shift}`);
      else marks.querySelector(".chosen").setAttribute("transform", shift);
    },
    end(event) {
      const [across, down] = wayTo(event);
      enqueue(() =>
        line === "table" ? edit("move", { across, down }) : edit("move-line", { ...line, by: across + down }),
      );
    },
  };
}

function begin(event) {
  const { classList, dataset } = event.target;
  if (classList.contains("ground")) return selecting(event, Number(event.target.parentNode.dataset.table));
  if (classList.contains("handle")) return moving(event, "table");
  if (dataset.line) return moving(event, { axis: dataset.axis, line: Number(dataset.line) });
  if (!classList.contains("strip")) return drawing(event);
  const at = pointAt(event, activeTable().angle)[dataset.axis];
  enqueue(() => edit("add-line", { axis: dataset.axis, at }));
  return {};
}

let drag = null;
let wasDragged = false;

// There is no "dblclick" here, since the first click draws the marks anew.
export function onDoubleClick(act) {
  sheet.addEventListener("mouseup", (event) => event.detail === 2 && !wasDragged && act());
}

sheet.addEventListener("pointerdown", (start) => {
  if (start.button !== 0 || !state.page) return;
  sheet.setPointerCapture(start.pointerId);
  state.line = null;
  drag = { start, moved: false, ...begin(start) };
});

sheet.addEventListener("pointermove", (event) => {
  if (!drag) return;
  drag.moved ||= Math.hypot(event.clientX - drag.start.clientX, event.clientY - drag.start.clientY) >= LEAST_DRAG;
  if (drag.moved) drag.move?.(event);
});

sheet.addEventListener("pointerup", (event) => {
  wasDragged = drag?.moved;
  if (wasDragged) drag.end?.(event);
  drag = null;
});

sheet.addEventListener("pointercancel", () => {
  drag = null;
  update({ frame: null });
});
