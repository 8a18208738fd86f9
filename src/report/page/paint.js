// Draws a row's lanes on its canvas.
import { make } from "./dom.js";
import { COLOURS, firstAfter } from "./lanes.js";

/** @typedef {import("./lanes.js").Lane} Lane */
/** @typedef {import("./lanes.js").Mark} Mark */
/** @typedef {import("./times.js").Span} Span */
/** @typedef {{fill: string, on: string}[]} Palette */
/** @typedef {{pen: CanvasRenderingContext2D, palette: Palette, x: (time: number) => number}} Easel */

const LETTER_WIDTH = 6.7;
const LEAST_LETTERS = 7;
// A name that does not fit loses its namespaces, and a cause loses the words that its colour says too.
const SPARE_WORDS = [
  /^void |\(anonymous namespace\)::|\b(\w+::)+(?=\w+[<(:])/g,
  /^(communicating|copying|idle while the host is|idle before work that was launched)( in)? |^idle before the \w+ of /,
  /(?<=^waiting for \w+ \d+), which .*/,
];

/** The colours are the style sheet's. @returns {Palette} */
export function readPalette() {
  return COLOURS.map((className) => {
    const probe = document.body.appendChild(make("i", { className }));
    const { backgroundColor, color } = getComputedStyle(probe);
    probe.remove();
    return { fill: backgroundColor, on: color };
  });
}

/** Many causes may share a pixel, so each pixel stacks their shares. @param {Easel} easel @param {Lane} lane @param {Mark[]} marks */
function paintShares({ pen, palette, x }, lane, marks) {
  const count = COLOURS.length;
  const shares = new Float32Array((Math.ceil(x(Infinity)) + 1) * count);
  for (const mark of marks)
    for (let pixel = Math.floor(x(mark.start)); pixel < x(mark.end); pixel++)
      shares[pixel * count + mark.colour] += Math.min(x(mark.end), pixel + 1) - Math.max(x(mark.start), pixel);
  for (let at = 0; at < shares.length; at += count) {
    const own = shares.subarray(at, at + count);
    let height = own.reduce((sum, share) => sum + share) * lane.height;
    for (let colour = count - 1; colour >= 0; colour--) {
      if (!own[colour]) continue;
      pen.fillStyle = palette[colour].fill;
      pen.fillRect(at / count, lane.height - height, 1, height);
      height -= own[colour] * lane.height;
    }
  }
}

/** @param {Easel} easel @param {Lane} lane @param {Mark[]} marks */
function paintSlices({ pen, palette, x }, lane, marks) {
  for (const mark of marks) {
    const width = x(mark.end) - x(mark.start);
    pen.fillStyle = palette[mark.colour].fill;
    pen.fillRect(x(mark.start), lane.top, width > 3 ? width - 1 : Math.max(width, 0.5), lane.height);
  }
}

/** @param {Easel} easel @param {Lane} lane @param {Mark[]} marks */
function paintNames({ pen, palette, x }, lane, marks) {
  for (const { start, end, name, colour } of marks) {
    const letters = Math.floor((x(end) - x(start) - 8) / LETTER_WIDTH);
    if (letters < Math.min(name.length, LEAST_LETTERS)) continue;
    const whole = name.length > letters ? SPARE_WORDS.reduce((rest, words) => rest.replace(words, ""), name) : name;
    pen.fillStyle = palette[colour].on;
    const text = whole.length > letters ? `${whole.slice(0, letters - 1)}…` : whole;
    pen.fillText(text, x(start) + 4, lane.top + lane.height / 2 + 0.5, letters * LETTER_WIDTH);
  }
}

/** Says so where the lanes have nothing to show. @param {Easel} easel @param {Span} named @param {number} top @param {number} bottom */
function paintCoarseParts({ pen, x }, named, top, bottom) {
  for (const [left, right] of [
    [0, x(named.start)],
    [x(named.end), x(Infinity)],
  ]) {
    pen.fillStyle = "#8883";
    pen.fillRect(left, top, right - left, bottom - top);
    pen.fillStyle = getComputedStyle(pen.canvas).color;
    if (right - left > 160) pen.fillText("coarse here: no names", left + 8, (top + bottom) / 2);
  }
}

/**
 * @param {HTMLCanvasElement} canvas @param {Lane[]} lanes those that are open
 * @param {{view: Span, named: Span, palette: Palette, chosen?: Mark}} scene
 */
export function paint(canvas, lanes, { view, named, palette, chosen }) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  const ratio = Math.ceil(devicePixelRatio);
  [canvas.width, canvas.height] = [width * ratio, height * ratio];
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const x = (/** @type {number} */ time) =>
    Math.min(Math.max((time - view.start) / (view.end - view.start), 0), 1) * width;
  const inside = (/** @type {number} */ time) => x(Math.min(Math.max(time, named.start), named.end));
  const easel = { pen, palette, x: inside };
  pen.scale(ratio, ratio);
  pen.font = `11px ${getComputedStyle(canvas).getPropertyValue("--mono")}`;
  pen.textBaseline = "middle";
  const below = lanes.find((lane) => !lane.isOfCauses);
  if (below) paintCoarseParts({ pen, palette, x }, named, below.top, height);
  for (const lane of lanes) {
    const marks = lane.marks.slice(firstAfter(lane, view.start), firstAfter(lane, view.end) + 1);
    if (lane.isOfCauses) {
      pen.fillStyle = getComputedStyle(/** @type {Element} */ (canvas.parentElement)).backgroundColor;
      const [left, right] = [Math.ceil(x(named.start)), Math.floor(x(named.end))];
      pen.fillRect(left, 0, Math.max(right - left, 0), lane.height);
    }
    const visible = marks.filter((mark) => mark.start < view.end);
    (lane.isOfCauses ? paintShares : paintSlices)(easel, lane, visible);
    paintNames(easel, lane, visible);
    if (!chosen || !visible.includes(chosen)) continue;
    pen.strokeStyle = getComputedStyle(canvas).color;
    pen.lineWidth = 2;
    pen.strokeRect(inside(chosen.start), lane.top + 1, inside(chosen.end) - inside(chosen.start), lane.height - 2);
  }
}
