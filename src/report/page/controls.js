// The buttons around the timeline, and the links into it from the map of steps.
import { all, button, make, one } from "./dom.js";
import { parseSpan } from "./times.js";

/** @typedef {import("./view.js").View} View */

export const STEP_MARGIN = 0.02;

/** @param {View} view @param {HTMLElement} section */
function stepChooser(view, section) {
  const steps = all(document, ".map [data-step]");
  const options = steps.map((step) => new Option(`step ${step.dataset.step}`));
  const chooser = make("select", { hidden: !steps.length }, new Option("Go to step"), ...options);
  const go = (/** @type {number} */ index) => {
    chooser.selectedIndex = index + 1;
    if (steps[index]) view.show(parseSpan(steps[index].dataset.span), STEP_MARGIN);
  };
  chooser.setAttribute("aria-label", "Go to step");
  chooser.onchange = () => go(chooser.selectedIndex - 1);
  chooser.onblur = () => go(-1);
  for (const map of all(document, ".map")) {
    map.classList.add("clickable");
    map.onclick = ({ target }) => {
      const cell = /** @type {Element} */ (target).closest("td");
      if (!cell) return;
      go(cell.cellIndex - 1);
      go(-1);
      section.scrollIntoView();
    };
  }
  return chooser;
}

/** @param {View} view @param {HTMLElement} section @param {HTMLElement} chart */
export function addControls(view, section, chart) {
  const { focus, focusName } = chart.dataset;
  const toFocus = button(
    String(focusName).replace(/^the (.)/, (_, first) => first.toUpperCase()),
    () => view.show(parseSpan(focus), STEP_MARGIN),
  );
  const status = make("output", {});
  toFocus.hidden = !focusName;
  const tools = make(
    "div",
    { className: "tools" },
    button("Whole run", () => view.show(view.extent)),
    toFocus,
    stepChooser(view, section),
    button("−", () => view.zoom(0.5), "Zoom out"),
    button("+", () => view.zoom(2), "Zoom in"),
    status,
  );
  one(section, ".legend").before(tools);

  // Where the page may not write to the clipboard, the command is left selected.
  const command = one(section, ".command code");
  const copy = button("Copy", () => {
    getSelection()?.selectAllChildren(command);
    navigator.clipboard?.writeText(String(command.textContent)).catch(() => {});
  });
  command.after(copy);
  return status;
}
