// Trims each page to its frame, and gives the boxes of the cells' texts in points: [page][table] = {rows, boxes}.
(pixels) => {
  const range = document.createRange();
  const rect = (element) => element.getBoundingClientRect();
  const all = (root, selector) => [...root.querySelectorAll(selector)];
  const textRect = (node) => (range.selectNodeContents(node), range.getBoundingClientRect());

  function fitWidth(holder) {
    const grid = holder.firstElementChild;
    for (let tries = 0; tries < 3; ++tries) {
      const ratio = rect(holder).width / rect(grid).width;
      if (ratio > 0.995) return true;
      const size = parseFloat(getComputedStyle(grid).fontSize) * ratio * 0.98;
      if (size < 4.6 * pixels) return false;
      grid.style.fontSize = `${size}px`;
    }
    return false;
  }

  function fitHeight(block, holder, limit) {
    if (rect(block).bottom > limit) block.querySelector(".notes")?.remove();
    const rows = all(holder, "[data-r]");
    for (let excess; (excess = rect(block).bottom - limit) > 0; ) {
      for (const height of rows.map((row) => rect(row).height).reverse()) {
        rows.pop().remove();
        if ((excess -= height) <= 0) break;
      }
      if (rows.length < Number(holder.dataset.least)) return false;
    }
    return true;
  }

  function fit(block, limit) {
    const holder = block.querySelector("[data-t]");
    if (holder) return fitWidth(holder) && fitHeight(block, holder, limit);
    return rect(block).bottom <= limit && block.scrollWidth <= block.clientWidth + pixels;
  }

  function fillLeaders(page) {
    const leaders = all(page, ".leader");
    const counts = leaders.map((leader) => {
      const unit = textRect(leader);
      return Math.floor((rect(leader.closest("td") ?? leader.parentElement).right - unit.left) / unit.width) - 2;
    });
    leaders.forEach((leader, i) => (leader.textContent = counts[i] > 1 ? leader.textContent.repeat(counts[i]) : ""));
  }

  function measure(holder, origin) {
    const boxes = {};
    for (const cell of all(holder, "[data-c]")) {
      const texts = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT);
      while (texts.nextNode()) {
        const r = textRect(texts.currentNode);
        if (!r.width) continue;
        const edges = [r.left - origin.left, r.top - origin.top, r.right - origin.left, r.bottom - origin.top];
        const old = boxes[cell.dataset.c];
        // A CSS pixel is three quarters of a point.
        boxes[cell.dataset.c] = edges.map((edge, i) => (i < 2 ? Math.min : Math.max)(edge * 0.75, old?.[i] ?? edge * 0.75));
      }
    }
    return { set: Number(holder.dataset.t), rows: all(holder, "[data-r]").length, boxes };
  }

  return all(document, ".page").map((page) => {
    const limit = rect(page.querySelector(".frame")).bottom;
    for (const block of all(page, ".block")) if (!fit(block, limit)) block.remove();
    fillLeaders(page);
    return all(page, "[data-t]").map((holder) => measure(holder, rect(page)));
  });
};
