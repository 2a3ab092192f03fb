// What is shown and selected, and the talk with the server, which makes every correction.

export const AXES = ["columns", "rows"];

export const state = {
  overview: null,
  page: null,
  table: 0,
  anchor: { columns: 0, rows: 0 }, // the slots at two corners of the selection
  focus: { columns: 0, rows: 0 },
  line: null, // {axis, line} if one is chosen, or "table" for all at once
  frame: null, // {x, y, width, height} of a table that is being drawn
  zoom: 1,
};

export const byId = (id) => document.getElementById(id);
export const activeTable = () => state.page?.tables[state.table];
export const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

// Texts become text nodes, and so never markup.
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function say(text, isFault = false) {
  Object.assign(byId("status"), { textContent: text, className: isFault ? "fault" : "" });
}

export const overlap = (a, b) => AXES.every((axis) => a[axis].first < b[axis].end && b[axis].first < a[axis].end);

function slotsBetween(a, b) {
  const range = (axis) => ({ first: Math.min(a[axis], b[axis]), end: Math.max(a[axis], b[axis]) + 1 });
  return { columns: range("columns"), rows: range("rows") };
}

export const cellAt = (slot) => activeTable().cells.find((cell) => overlap(cell, slotsBetween(slot, slot)));

// The least rectangle of whole cells.
export function selection() {
  const slots = slotsBetween(state.anchor, state.focus);
  for (let before; before !== JSON.stringify(slots); ) {
    before = JSON.stringify(slots);
    for (const cell of activeTable().cells.filter((one) => overlap(one, slots))) {
      for (const axis of AXES) {
        slots[axis] = {
          first: Math.min(slots[axis].first, cell[axis].first),
          end: Math.max(slots[axis].end, cell[axis].end),
        };
      }
    }
  }
  return slots;
}

// Brings the selection within the page's tables, and has it shown.
export function update(changes = {}) {
  Object.assign(state, changes);
  state.table = clamp(state.table, 0, (state.page?.tables.length ?? 0) - 1);
  const table = activeTable();
  if (!table || state.line?.line >= table[state.line?.axis]?.length) state.line = null;
  for (const corner of table ? ["anchor", "focus"] : []) {
    state[corner] = Object.fromEntries(
      AXES.map((axis) => [axis, clamp(state[corner][axis], 0, table[axis].length - 2)]),
    );
  }
  document.dispatchEvent(new Event("update"));
}

export function select(table, slot, extending = false) {
  update({ table, focus: slot, anchor: extending && table === state.table ? state.anchor : slot, line: null });
}

export async function ask(path, change) {
  const response = await fetch(
    path,
    change && { method: "POST", body: JSON.stringify(change), headers: { "Content-Type": "application/json" } },
  ).catch(() =>
    Promise.reject(new Error("detr review has ended. All that you saw is saved: start it again to go on.")),
  );
  if (!response.ok) throw new Error(await response.text());
  return response;
}

let lastJob = Promise.resolve();
let jobs = 0;

// In turn, so that each key acts on what the one before has left.
export function enqueue(job) {
  document.body.ariaBusy = ++jobs > 0;
  lastJob = lastJob
    .then(job)
    .catch((error) => say(error.message, true))
    .then(() => (document.body.ariaBusy = --jobs > 0));
}

const fetchPage = async (index, change) => (await ask(`pages/${index}`, change)).json();

export async function openPage(index) {
  const corner = { columns: 0, rows: 0 };
  update({ page: await fetchPage(index), table: 0, anchor: corner, focus: corner, line: null, frame: null });
  history.replaceState(null, "", `#${index}`);
  say("");
  for (const pane of ["paper", "result"]) byId(pane).scrollTo(0, 0);
  document.querySelector("#marks .active")?.scrollIntoView({ block: "nearest" });
}

// A change that fails leaves the page as the server has it.
export async function edit(kind, details = {}) {
  const { index, revision } = state.page;
  try {
    const page = await fetchPage(index, { do: kind, revision, table: state.table, ...details });
    update({ page, table: page.table ?? state.table, frame: null });
    say("Saved");
  } catch (error) {
    update({ page: await fetchPage(index).catch(() => state.page), frame: null });
    throw error;
  }
}
