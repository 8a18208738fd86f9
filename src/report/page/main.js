import { all } from "./dom.js";
import { addSearch } from "./rows.js";
import { addSorting } from "./sort.js";
import { addTimeline } from "./timeline.js";

for (const table of document.querySelectorAll("table")) {
  if (table.matches(".scroller table")) addSorting(table, addSearch(table));
}
for (const section of all(document, "#timeline")) addTimeline(section);
