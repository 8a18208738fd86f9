import { all, button } from "./dom.js";
import { UNITS } from "./times.js";

/** The number that a cell shows, such as "1,024", "+12.3 ms" or "5.0%". @param {string} text */
function numberIn(text) {
  return Number.parseFloat(text.replaceAll(",", "")) * (UNITS[text.split(" ")[1]] ?? 1);
}

/**
 * Numbers sort downwards first, text upwards, and cells that were not measured stay last.
 * @param {HTMLTableElement} table @param {HTMLElement} heading @param {number} column
 */
function sortBy(table, heading, column) {
  const isText = heading.matches(".text, .name");
  const order = heading.getAttribute("aria-sort");
  const ascends = order ? order === "descending" : isText;
  const collator = new Intl.Collator("en", { numeric: true });
  const keyed = Array.from(table.tBodies[0].rows, (row) => {
    const text = String(row.cells[column].textContent).trim();
    return { row, text, number: numberIn(text) };
  });
  keyed.sort((a, b) => {
    if (!a.text || !b.text) return Number(!a.text) - Number(!b.text);
    return (ascends ? 1 : -1) * (isText ? collator.compare(a.text, b.text) : a.number - b.number);
  });
  table.tBodies[0].replaceChildren(...keyed.map((each) => each.row));
  for (const other of all(table, "th")) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascends ? "ascending" : "descending");
}

/** @param {HTMLTableElement} table @param {() => void} sorted */
export function addSorting(table, sorted) {
  all(table, "th").forEach((heading, column) => {
    heading.replaceChildren(button(String(heading.textContent), () => {}));
    heading.onclick = () => {
      sortBy(table, heading, column);
      sorted();
    };
  });
}
