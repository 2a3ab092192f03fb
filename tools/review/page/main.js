// Ties the buttons and the keys to the commands, and opens the first page.

import { COMMANDS, arrow, isPossible } from "./commands.js";
import { setUpExports } from "./exports.js";
import { drawGrid } from "./grid.js";
import { drawList, watchList } from "./list.js";
import { drawSheet, onDoubleClick } from "./sheet.js";
import { byId, element, enqueue, openPage, state } from "./state.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const buttons = document.querySelectorAll("[data-command]");

// The first that is possible when its turn comes.
const run = (...commands) => enqueue(() => commands.find(isPossible)?.run());

function nameOf({ key, ctrlKey, metaKey, shiftKey }) {
  return ctrlKey || metaKey ? `Ctrl+${shiftKey ? "Shift+" : ""}${key.toLowerCase()}` : key;
}

document.addEventListener("keydown", (event) => {
  const pressesAButton = event.key === "Enter" && event.target.matches("button");
  if ((event.altKey && !"[]".includes(event.key)) || pressesAButton || document.querySelector("dialog[open]")) return;
  const name = nameOf(event);
  const commands = Object.values(COMMANDS).filter((command) => command.keys.includes(name));
  if (name in ARROWS) enqueue(() => arrow(...ARROWS[name], event.shiftKey));
  else if (commands.length > 0) run(...commands);
  else return;
  event.preventDefault();
});

for (const button of buttons) {
  const command = COMMANDS[button.dataset.command];
  button.title = command.keys.length > 0 ? `${command.help} (${command.keys[0]})` : command.help;
  button.addEventListener("click", (event) => {
    if (event.detail > 0) button.blur(); // so that Enter is the table's again
    run(command);
  });
}

for (const { keys, help } of Object.values(COMMANDS)) {
  if (keys.length > 0) byId("keys").append(element("dt", {}, keys.join(", ")), element("dd", {}, help));
}

byId("reviewed").addEventListener("change", () => run(COMMANDS.mark));
onDoubleClick(() => run(COMMANDS.removeLine));
addEventListener("resize", () => state.page && drawSheet());

document.addEventListener("update", () => {
  document.title = byId("name").textContent = state.page.name;
  Object.assign(byId("reviewed"), { checked: state.page.reviewed, disabled: !state.page.shown });
  for (const button of buttons) button.disabled = !isPossible(COMMANDS[button.dataset.command]);
  drawSheet();
  drawGrid();
  drawList();
});

enqueue(async () => {
  await watchList();
  setUpExports();
  const { pages } = state.overview;
  const first =
    pages.find((page) => `#${page.index}` === location.hash) ?? pages.find((page) => !page.reviewed) ?? pages[0];
  await openPage(first.index);
});
