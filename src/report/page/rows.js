// Which rows of a table are shown: the first few, or all, of those that match the search.
import { all, button, counted, make } from "./dom.js";

const FIRST_ROWS = 10;

/** A long name is in the page once, and other rows refer to it by number. @param {HTMLTableElement} table */
function shareWholeNames(table) {
  const whole = all(table, "details");
  for (const cell of all(table, "[data-as]")) cell.replaceChildren(whole[Number(cell.dataset.as)].cloneNode(true));
}

/** Names count both as they are displayed and in full. @param {HTMLTableRowElement} row */
function searchedText(row) {
  return Array.from(row.cells, (cell) => cell.textContent)
    .join(" ")
    .toLowerCase();
}

/** @param {{shown: number, matches: number, total: number, leftOut: number}} counts @param {boolean} searches */
function describeRows({ shown, matches, total, leftOut }, searches) {
  const rest = `this page leaves out ${counted(leftOut, "more row")}`;
  if (!searches) return `${shown < total ? `${shown} of ` : ""}${counted(total, "row")}${leftOut ? `; ${rest}` : ""}`;
  const found = matches ? `${matches.toLocaleString("en")} of ${counted(total, "row")} match` : "No match";
  return `${found}${matches === 1 ? "es" : ""}${leftOut ? `; ${rest}, which cannot be searched` : ""}`;
}

/** Adds the search, and returns the function to call when the rows' order changes. @param {HTMLTableElement} table */
export function addSearch(table) {
  const scroller = /** @type {HTMLElement} */ (table.parentElement);
  const search = make("input", { type: "search", placeholder: "Search", oninput: update });
  const status = make("output", {});
  const leftOut = Number(table.dataset.leftOut);
  let showsAll = false;
  const more = button("", () => {
    showsAll = !showsAll;
    update();
  });

  function update() {
    const words = search.value.toLowerCase().match(/\S+/g) ?? [];
    const rows = [...table.tBodies[0].rows];
    const matches = rows.filter((row) => {
      const text = words.length ? searchedText(row) : "";
      return words.every((word) => text.includes(word));
    });
    const first = matches.length <= FIRST_ROWS + 2 ? matches : matches.slice(0, FIRST_ROWS);
    const alarms = matches.filter((row) => row.className === "alarm").slice(0, FIRST_ROWS);
    const shown = new Set(showsAll ? matches : [...first, ...alarms]);
    for (const row of rows) if (row.hidden === shown.has(row)) row.hidden = !row.hidden;
    if (table.tFoot) table.tFoot.hidden = words.length > 0 || shown.size < rows.length;
    more.hidden = first === matches;
    more.textContent = showsAll ? "Show fewer" : "Show all";
    const counts = { shown: shown.size, matches: matches.length, total: rows.length, leftOut };
    status.textContent = describeRows(counts, words.length > 0);
  }

  shareWholeNames(table);
  search.setAttribute("aria-label", `Search ${scroller.getAttribute("aria-label")}`);
  scroller.classList.add("folds");
  if (leftOut || table.tBodies[0].rows.length > FIRST_ROWS / 2)
    scroller.before(make("div", { className: "tools" }, search, status, more));
  update();
  return update;
}
