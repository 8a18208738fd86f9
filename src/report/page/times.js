// Times are nanoseconds from the origin of --time.

/** @typedef {{start: number, end: number}} Span */

/** @type {Record<string, number>} */
export const UNITS = { ns: 1, µs: 1e3, ms: 1e6, s: 1e9 };

/** @param {string | undefined} text @returns {Span} */
export function parseSpan(text) {
  const [start, end] = String(text).split(",").map(Number);
  return { start, end };
}

/** @param {number} ns */
function unitFor(ns) {
  return Object.keys(UNITS).findLast((unit) => ns >= 0.9995 * UNITS[unit]) ?? "ns";
}

/** With three digits, as the tables have it. @param {number} ns */
export function spellLength(ns) {
  const unit = unitFor(ns);
  const value = ns / UNITS[unit];
  return `${value.toFixed(unit === "ns" || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2)} ${unit}`;
}

/** With enough decimals to show a difference of `step`. @param {number} ns @param {number} step */
export function spellMoment(ns, step, unit = unitFor(ns)) {
  const decimals = Math.max(0, Math.ceil(Math.log10(UNITS[unit] / Math.max(step, 1)) - 1e-9));
  return `${(ns / UNITS[unit]).toFixed(decimals)} ${unit}`;
}

/** The value of --time for this span, rounded outwards. @param {Span} span */
export function spellWindow({ start, end }) {
  const step = 10 ** Math.max(0, Math.floor(Math.log10(end - start)) - 3);
  const spell = (/** @type {number} */ ns) => spellMoment(ns, step, unitFor(end)).replace(" ", "").replace("µ", "u");
  return `${spell(Math.floor(start / step) * step)}:${spell(Math.ceil(end / step) * step)}`;
}

/** Round times in the span, with labels that cannot touch at this width. @param {Span} span @param {number} width */
export function ticksOf({ start, end }, width) {
  const pixels = width / (end - start);
  const label = (/** @type {number} */ ns, /** @type {number} */ step) => spellMoment(ns, step, unitFor(end));
  const room = (/** @type {number} */ step) => 7 * label(end, step).length + 8;
  let step = 1;
  for (let i = 0; step * pixels < Math.max(room(step), Math.min(width / 4, 110)) && step < end; i++)
    step *= i % 3 === 1 ? 2.5 : 2;
  const ticks = [];
  for (let n = Math.ceil(start / step); (end - n * step) * pixels > room(step) && ticks.length < 40; n++)
    ticks.push({ time: n * step, label: label(n * step, step) });
  return ticks;
}
