// The list of all pages, which fills as they are read.

import { ask, byId, element, enqueue, openPage, say, state } from "./state.js";

const list = byId("pages");
const items = new Map(); // by the page's index

function describe({ standing, tables, score, reviewed }) {
  const count = tables === 0 ? "no table" : `${tables} table${tables === 1 ? "" : "s"}`;
  if (reviewed) return `✓ ${count}`;
  if (standing === "failed" || standing === "unread") return standing === "failed" ? "cannot be read" : "not read yet";
  return tables === 0 ? count : `${count}, ${standing === "doubted" ? "has doubts" : `score ${score.toFixed(2)}`}`;
}

function itemOf(page) {
  if (!items.has(page.index)) {
    const title =
      state.overview.documents === 1 && page.page
        ? `Page ${page.page}`
        : `${page.document}${page.page ? `, ${page.page}` : ""}`;
    const onclick = () => enqueue(() => openPage(page.index));
    items.set(page.index, element("li", { title, onclick }, element("span", {}, title), element("small")));
  }
  const item = items.get(page.index);
  const about = describe(page);
  if (item.lastChild.textContent !== about) {
    item.lastChild.textContent = about;
    item.className = page.reviewed ? "reviewed" : page.standing;
  }
  return item;
}

const countUnread = () => state.overview.pages.filter((page) => page.standing === "unread").length;

export function drawList() {
  const { pages } = state.overview;
  const own = pages.find((page) => page.index === state.page?.index);
  if (own) Object.assign(own, { reviewed: state.page.reviewed, tables: state.page.tables.length });
  let place = list.firstChild;
  for (const item of pages.map(itemOf)) {
    if (item === place) place = place.nextSibling;
    else list.insertBefore(item, place);
  }
  const [current, last] = [items.get(own?.index), list.querySelector("[aria-current]")];
  if (current && current !== last) {
    last?.removeAttribute("aria-current");
    current.ariaCurrent = "page";
    current.scrollIntoView({ block: "nearest" });
  }
  const reviewed = `${pages.filter((page) => page.reviewed).length} of ${pages.length} reviewed`;
  byId("progress").textContent = countUnread() > 0 ? `${reviewed}, ${countUnread()} to be read` : reviewed;
}

// Again and again, until all are read.
export async function watchList() {
  state.overview = await (await ask("pages")).json();
  drawList();
  if (countUnread() > 0) setTimeout(() => watchList().catch((error) => say(error.message, true)), 1000);
}
