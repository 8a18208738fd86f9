// Makes the timeline zoom. The coarse pictures stay as they are, and the named part is painted over them.
import { addControls, STEP_MARGIN } from "./controls.js";
import { all, button, make, one } from "./dom.js";
import { followKeys, KEYS_HELP } from "./keyboard.js";
import { LANE_HEIGHT, readLanes } from "./lanes.js";
import { paint, readPalette } from "./paint.js";
import { followPointer, followWholeRun } from "./pointer.js";
import { parseSpan, spellLength, spellMoment, spellWindow, ticksOf } from "./times.js";
import { openLanes, View } from "./view.js";

/** @typedef {import("./view.js").Band} Band */
/** @typedef {import("./times.js").Span} Span */

const MOST_OPEN = 4;

/** @param {Band} band @param {boolean} open */
function setOpen(band, open) {
  band.open = open;
  const last = openLanes(band).at(-1);
  band.track.style.height = last && !last.isOfCauses ? `${last.top + LANE_HEIGHT + 2}px` : "";
  band.row.querySelector("button")?.setAttribute("aria-expanded", String(open));
}

/** @param {HTMLElement} section @param {() => void} changed */
function readBands(section, changed) {
  const names = (section.querySelector(".names")?.textContent ?? "").split("\n");
  const bands = all(section, ".band").map((row) => {
    const track = one(row, ".track");
    return { row, track, lanes: readLanes(row, names, track.clientHeight), open: false };
  });
  const named = bands.filter((band) => band.lanes.length);
  const notable = named.filter((band) => band.row.matches(".notable"));
  const open = named.length <= MOST_OPEN ? named : [...notable.slice(0, 2), named.find((b) => !notable.includes(b))];
  for (const band of named) {
    const toggle = button("", () => {
      setOpen(band, !band.open);
      changed();
    });
    toggle.append(one(band.row, ".who"));
    band.row.prepend(toggle);
    band.track.append(make("canvas", {}));
    setOpen(band, open.includes(band));
  }
  return bands;
}

/** Where the span lies in the whole run, from 0 to 1. @param {Span} span @param {Span} extent */
function sharesOf({ start, end }, extent) {
  const whole = extent.end - extent.start;
  return { left: (start - extent.start) / whole, width: (end - start) / whole };
}

/** @param {HTMLElement} element @param {{left: number, width: number}} shares */
function place(element, { left, width }) {
  Object.assign(element.style, { left: `${100 * left}%`, width: `${100 * width}%` });
  return element;
}

/** @param {HTMLElement} axis @param {View} view */
function drawAxis(axis, view) {
  const ticks = ticksOf(view, axis.clientWidth).map(({ time, label }) => {
    const tick = make("span", {}, label);
    tick.style.left = `${(100 * (time - view.start)) / view.length}%`;
    return tick;
  });
  axis.replaceChildren(...ticks);
}

/** @param {View} view @param {Span} named */
function describeView(view, named) {
  const share = (Math.min(view.end, named.end) - Math.max(view.start, named.start)) / view.length;
  return `${spellLength(view.length)} in view${share > 0.999 ? "" : share > 0 ? ", partly coarse" : ", all coarse"}`;
}

/** @param {View} view */
function describeChosen({ chosen }) {
  if (!chosen) return [KEYS_HELP];
  const { start, end, name } = chosen.mark;
  const who = one(chosen.band.row, ".who").firstChild?.textContent;
  const when = `${who}: ${spellLength(end - start)}, from ${spellMoment(start, (end - start) / 100)}`;
  return [when, make("code", {}, name)];
}

/** @param {HTMLElement} section */
export function addTimeline(section) {
  const chart = one(section, ".chart");
  const named = parseSpan(chart.dataset.named);
  const view = new View(parseSpan(chart.dataset.extent), draw);
  const bands = readBands(section, draw);
  const bins = Number(one(chart, "svg").getAttribute("viewBox")?.split(" ")[2]);
  const palette = readPalette();
  const status = addControls(view, section, chart);
  const readout = make("p", { className: "readout" });
  const lens = make("div", { className: "lens" });

  function draw() {
    const { left, width } = sharesOf(view, view.extent);
    for (const band of bands) {
      // A picture's coordinates are too coarse for a narrower view, in which it has only one colour anyway.
      const box = one(band.track, "svg");
      const height = box.getAttribute("viewBox")?.split(" ")[3];
      box.setAttribute("viewBox", `${left * bins} 0 ${Math.max(width * bins, 0.01)} ${height}`);
      const canvas = band.track.querySelector("canvas");
      if (canvas) paint(canvas, openLanes(band), { view, named, palette, chosen: view.chosen?.mark });
    }
    place(lens, { left, width });
    drawAxis(one(chart, ".axis"), view);
    status.textContent = describeView(view, named);
    readout.replaceChildren(...describeChosen(view));
    one(section, ".command span").textContent = spellWindow(view);
  }

  for (const part of all(section, ".with-script, .without-script, .whole-run")) part.hidden = !part.hidden;
  readout.setAttribute("aria-live", "polite");
  chart.classList.add("zooms");
  chart.append(readout);
  const underline = place(make("div", { className: "named-part" }), sharesOf(named, view.extent));
  one(section, ".whole-run .track").append(lens, underline);
  followWholeRun(view, one(section, ".whole-run .track"));
  followKeys(view, chart, bands);
  for (const band of bands) followPointer(view, band);
  new ResizeObserver(draw).observe(one(chart, ".axis"));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  matchMedia("print").addEventListener("change", draw);

  const focus = parseSpan(chart.dataset.focus);
  const isNamed = (/** @type {Span} */ span) => named.start <= span.start && span.end <= named.end;
  if (isNamed(view.extent) || named.start === named.end) view.show(view.extent);
  else if (focus.start < focus.end && isNamed(focus)) view.show(focus, STEP_MARGIN);
  else view.show(named);
}
