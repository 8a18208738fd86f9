// The named part of the timeline, read from the page. report/html/timeline.c writes it.

/** @typedef {{start: number, end: number, name: string, colour: number}} Mark */
/** @typedef {{marks: Mark[], top: number, height: number, isOfCauses: boolean}} Lane */

/** The classes of the colours, in the order in which causes are stacked. */
export const COLOURS = ["compute", "waiting", "communication", "copy", "host", "queue", "unknown", "range"];
export const LANE_HEIGHT = 17;

/** @param {string} numbers @param {string[]} names */
function readMarks(numbers, names) {
  const values = numbers.split(",").map(Number);
  /** @type {Mark[]} */
  const marks = [];
  for (let i = 0, end = 0; i < values.length; i += 3) {
    const start = end + values[i];
    const line = names[values[i + 2]];
    end = start + values[i + 1];
    marks.push({ start, end, name: line.slice(1) || "(no room for the name)", colour: Number(line[0]) });
  }
  return marks;
}

/**
 * The lane of causes lies over the row's picture, and the others below it.
 * @param {HTMLElement} row @param {string[]} names @param {number} pictureHeight @returns {Lane[]}
 */
export function readLanes(row, names, pictureHeight) {
  let below = 0;
  return Object.entries(row.dataset).map(([key, numbers]) => {
    const isOfCauses = key.startsWith("causes");
    const top = isOfCauses ? 0 : pictureHeight + 2 + LANE_HEIGHT * below++;
    const height = isOfCauses ? pictureHeight : LANE_HEIGHT - 1;
    return { marks: readMarks(String(numbers), names), top, height, isOfCauses };
  });
}

/** The index of the first mark that ends after this time, or the number of marks. @param {Lane} lane @param {number} time */
export function firstAfter({ marks }, time) {
  let low = 0;
  for (let high = marks.length; low < high; ) {
    const middle = (low + high) >> 1;
    if (marks[middle].end > time) high = middle;
    else low = middle + 1;
  }
  return low;
}
