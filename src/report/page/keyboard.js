// The timeline under the keyboard. W, A, S, D, the comma and the full stop do what they do in Perfetto.
import { firstAfter } from "./lanes.js";
import { openLanes } from "./view.js";

export const KEYS_HELP =
  "Drag to pan. Ctrl+wheel or double-click to zoom. " +
  "Keys: ← → pan, + − zoom, ↑ ↓ lane, < > slice, Enter zooms to it, Home shows all.";

/** @param {import("./view.js").View} view @param {HTMLElement} chart @param {import("./view.js").Band[]} bands */
export function followKeys(view, chart, bands) {
  /** Chooses a mark so many lanes down and marks on. @param {number} down @param {number} on */
  function move(down, on) {
    const places = bands.flatMap((band) => openLanes(band).map((lane) => ({ band, lane })));
    const mark = view.chosen?.mark;
    const from = places.findIndex(({ lane }) => mark && lane.marks.includes(mark));
    const place = places[from < 0 ? 0 : from + down];
    if (!place) return;
    const { marks } = place.lane;
    const near = firstAfter(place.lane, Math.max(mark?.start ?? 0, view.start));
    const next = marks[mark && from >= 0 && on ? marks.indexOf(mark) + on : Math.min(near, marks.length - 1)];
    if (!next) return;
    view.choose(place.band, next);
    if (next.end <= view.start || next.start >= view.end) view.pan((next.start - view.start) / view.length - 0.5);
    place.band.row.scrollIntoView({ block: "nearest" });
  }

  /** @type {[string, () => void][]} */
  const actions = [
    ["ArrowLeft a", () => view.pan(-0.2)],
    ["ArrowRight d", () => view.pan(0.2)],
    ["+ = w", () => view.zoom(2)],
    ["- s", () => view.zoom(0.5)],
    ["Home", () => view.show(view.extent)],
    ["ArrowUp", () => move(-1, 0)],
    ["ArrowDown", () => move(1, 0)],
    [", <", () => move(0, -1)],
    [". >", () => move(0, 1)],
    ["Enter", () => view.chosen && view.show(view.chosen.mark, 0.2)],
  ];
  chart.tabIndex = 0;
  chart.setAttribute("role", "application");
  chart.setAttribute("aria-label", `Timeline. ${KEYS_HELP}`);
  chart.onkeydown = (event) => {
    const action = actions.find(([keys]) => keys.split(" ").includes(event.key));
    const isForButton = event.key === "Enter" && event.target !== chart;
    if (!action || isForButton || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action[1]();
  };
}
