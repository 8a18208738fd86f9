// The timeline under a mouse or a finger.
import { firstAfter } from "./lanes.js";
import { openLanes } from "./view.js";

/** @typedef {import("./view.js").View} View */

/** How far across the element the pointer is, from 0 to 1. @param {HTMLElement} element @param {MouseEvent} event */
function shareAcross(element, event) {
  return (event.clientX - element.getBoundingClientRect().left) / element.clientWidth;
}

/** @param {View} view @param {import("./view.js").Band} band */
export function followPointer(view, band) {
  const { track } = band;
  const timeAt = (/** @type {MouseEvent} */ event) => view.start + shareAcross(track, event) * view.length;
  let lastX = 0;

  /** A mark that is too thin to hit is taken from a pixel away. @param {MouseEvent} event */
  function markAt(event) {
    const y = event.clientY - track.getBoundingClientRect().top;
    const lane = openLanes(band).find(({ top, height }) => y >= top && y <= top + height);
    const [time, reach] = [timeAt(event), view.length / track.clientWidth];
    const [exact, near] = [time, time - reach].map((from) => lane?.marks[firstAfter(lane, from)]);
    return exact && exact.start <= time ? exact : near && near.start <= time + reach ? near : undefined;
  }

  track.onpointerdown = (event) => {
    track.setPointerCapture(event.pointerId);
    lastX = event.clientX;
    view.choose(band, markAt(event));
  };
  track.onpointermove = (event) => {
    if (track.hasPointerCapture(event.pointerId)) view.pan((lastX - event.clientX) / track.clientWidth);
    else view.choose(band, markAt(event));
    lastX = event.clientX;
  };
  track.ondblclick = (event) => {
    const mark = markAt(event);
    if (mark) view.show(mark, 0.2);
    else view.zoom(4, timeAt(event));
  };
  // The plain wheel is left to scroll the page. A pinch on a touchpad comes as the wheel with Ctrl.
  track.onwheel = (event) => {
    const zooms = event.ctrlKey || event.metaKey;
    if (!zooms && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
    event.preventDefault();
    if (zooms) view.zoom(2 ** Math.max(Math.min(-event.deltaY / 100, 1), -1), timeAt(event));
    else view.pan(event.deltaX / track.clientWidth);
  };
}

/** Pressing on the picture of the whole run moves the view there. @param {View} view @param {HTMLElement} track */
export function followWholeRun(view, track) {
  const moveTo = (/** @type {PointerEvent} */ event) => {
    const time = view.extent.start + shareAcross(track, event) * (view.extent.end - view.extent.start);
    view.show({ start: time - view.length / 2, end: time + view.length / 2 });
  };
  track.onpointerdown = (event) => {
    track.setPointerCapture(event.pointerId);
    moveTo(event);
  };
  track.onpointermove = (event) => track.hasPointerCapture(event.pointerId) && moveTo(event);
}
