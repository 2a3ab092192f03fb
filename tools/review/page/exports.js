// The links that download tables and a template, and the commands that teach.

import { ask, byId, element, enqueue, say, state } from "./state.js";

const FORMATS = { xlsx: "Excel", csv: "CSV", html: "HTML", md: "Markdown", json: "JSON" };

// Fetched, and not followed, so that a fault is shown here and not in place of the page.
function offer(link, path) {
  link.href = "#";
  link.onclick = (event) => {
    event.preventDefault();
    byId("export").close();
    enqueue(async () => {
      say("Reading the pages that are left…");
      const response = await ask(path());
      const download = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
      element("a", { href: URL.createObjectURL(await response.blob()), download }).click();
      say(`Downloaded ${download}`);
    });
  };
  return link;
}

function shellWord(path) {
  const plain = path.startsWith("-") ? `./${path}` : path;
  return /^[\w./-]+$/.test(plain) ? plain : `'${plain.replaceAll("'", "'\\''")}'`;
}

export function setUpExports() {
  for (const [ending, name] of Object.entries(FORMATS)) {
    byId("downloads").append(offer(element("a", {}, name), () => `pages/${state.page.index}/tables.${ending}`));
    byId("all-downloads").append(offer(element("a", {}, name), () => `tables.${ending}`));
  }
  byId("all-downloads").hidden = state.overview.documents === 1;
  offer(byId("template"), () => `pages/${state.page.index}/template`);
  const train = (config, init, below, run) =>
    `detr train --config ${config} --init ${init} --data ${shellWord(state.overview.folder + below)} --out runs/${run} --minutes 3\n`;
  byId("teach-words").textContent =
    `${train("layout", "builtin-layout", "", "tuned")}detr extract --model runs/tuned more.pdf`;
  byId("teach-pictures").textContent =
    train("table", "builtin", "/pictures/tables", "tables") +
    train("page-finder", "builtin-pages", "/pictures/pages", "pages") +
    "detr extract --model runs/tables --detector runs/pages scan.tif";
}
