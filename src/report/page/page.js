"use strict";

// data-levels has a letter for each activity and bin: how many of LEVELS it fills, with the activities before it.
const ACTIVITIES = ["compute", "collective", "copy"];
const LEVELS = 25;

function drawTimeline() {
  const style = getComputedStyle(document.documentElement);
  const colours = ACTIVITIES.map((name) => style.getPropertyValue("--" + name));
  for (const canvas of document.querySelectorAll("canvas[data-levels]")) {
    const levels = canvas.dataset.levels;
    const bins = levels.length / ACTIVITIES.length;
    // A thin row has no room for heights, so there each bin takes the colours mixed.
    const thin = canvas.closest(".dense") !== null;
    canvas.width = bins;
    canvas.height = thin ? 1 : LEVELS;
    const pen = canvas.getContext("2d");
    pen.globalCompositeOperation = "lighter";
    for (let bin = 0; bin < bins; bin++) {
      let below = 0;
      colours.forEach((colour, activity) => {
        const level = levels.charCodeAt(activity * bins + bin) - "a".charCodeAt(0);
        pen.fillStyle = colour;
        pen.globalAlpha = thin ? (level - below) / LEVELS : 1;
        pen.fillRect(bin, thin ? 0 : LEVELS - level, 1, thin ? 1 : level - below);
        below = level;
      });
    }
  }
}

function fullText(cell) {
  return cell.title || cell.textContent;
}

// Numbers sort downwards first, text upwards, and cells that were not measured stay last.
function sortBy(table, heading) {
  const isText = heading.classList.contains("text");
  const order = heading.getAttribute("aria-sort");
  const ascends = order ? order === "descending" : isText;
  const collator = new Intl.Collator("en", { numeric: true });
  const keyed = Array.from(table.tBodies[0].rows, (row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, key: isText ? cell.textContent : Number(cell.dataset.v), empty: cell.textContent === "" };
  });
  keyed.sort((a, b) => {
    if (a.empty || b.empty) return a.empty - b.empty;
    return (ascends ? 1 : -1) * (isText ? collator.compare(a.key, b.key) : a.key - b.key);
  });
  table.tBodies[0].append(...keyed.map((each) => each.row));
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascends ? "ascending" : "descending");
}

function addSearch(table) {
  const section = table.closest("section");
  const box = document.createElement("input");
  box.type = "search";
  box.className = "search";
  box.placeholder = "Search";
  box.setAttribute("aria-label", "Search " + section.id);
  box.addEventListener("input", () => {
    const words = box.value.toLowerCase().split(/\s+/);
    for (const row of table.tBodies[0].rows) {
      const text = Array.from(row.cells, fullText).join(" ").toLowerCase();
      row.hidden = !words.every((word) => text.includes(word));
    }
  });
  section.querySelector("h2").after(box);
}

function toggleName(cell) {
  cell.dataset.brief ??= cell.textContent;
  cell.textContent = cell.classList.toggle("open") ? cell.title || cell.dataset.brief : cell.dataset.brief;
}

for (const table of document.querySelectorAll("table")) {
  addSearch(table);
  for (const heading of table.tHead.rows[0].cells) {
    heading.tabIndex = 0;
    heading.addEventListener("click", () => sortBy(table, heading));
    heading.addEventListener("keydown", (event) => event.key === "Enter" && sortBy(table, heading));
  }
  table.tBodies[0].addEventListener("click", (event) => {
    if (event.target.matches(".name") && getSelection().isCollapsed) toggleName(event.target);
  });
}
drawTimeline();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawTimeline);
