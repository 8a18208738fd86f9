/** @typedef {import("./times.js").Span} Span */
/** @typedef {import("./lanes.js").Mark} Mark */
/** @typedef {{row: HTMLElement, track: HTMLElement, lanes: import("./lanes.js").Lane[], open: boolean}} Band */

const SHORTEST_VIEW = 20;

/** The part of the timeline that is on screen, and the mark that the reader has chosen in it. */
export class View {
  /** @param {Span} extent @param {() => void} changed */
  constructor(extent, changed) {
    this.extent = extent;
    this.changed = changed;
    this.start = extent.start;
    this.end = extent.end;
    /** @type {{band: Band, mark: Mark} | undefined} */
    this.chosen = undefined;
  }

  get length() {
    return this.end - this.start;
  }

  /** @param {Span} span @param {number} margin on each side, as a share of the span */
  show({ start, end }, margin = 0) {
    const { extent } = this;
    const length = Math.min(Math.max((end - start) * (1 + 2 * margin), SHORTEST_VIEW), extent.end - extent.start);
    this.start = Math.max(Math.min((start + end - length) / 2, extent.end - length), extent.start);
    this.end = this.start + length;
    this.changed();
  }

  /** Keeps the time `at` in its place. @param {number} factor */
  zoom(factor, at = this.start + this.length / 2) {
    if (factor > 1 && this.length <= SHORTEST_VIEW) return;
    this.show({ start: at - (at - this.start) / factor, end: at + (this.end - at) / factor });
  }

  /** @param {number} share of the view */
  pan(share) {
    this.show({ start: this.start + share * this.length, end: this.end + share * this.length });
  }

  /** @param {Band} band @param {Mark | undefined} mark */
  choose(band, mark) {
    if (mark === this.chosen?.mark) return;
    this.chosen = mark && { band, mark };
    this.changed();
  }
}

/** @param {Band} band */
export function openLanes(band) {
  return band.lanes.filter((lane) => band.open || lane.isOfCauses);
}
