// A strip of each thread's samples over time. Dragging across it gives the value for --time.

import { adjustFlame, state } from "page/address.js";
import { byId, clamp, html, setChildren, svg, whileHeld } from "page/dom.js";
import { figureCell, settingsKey } from "page/figures.js";
import { stacks, threadOf } from "page/flame-tree.js";

const track = byId("track");
let drawnFor = "";

export function setUpActivity() {
  track.addEventListener("pointerdown", (down) => {
    const from = intervalAt(down);
    adjustFlame({ span: null });
    whileHeld(down, (now) => {
      const to = intervalAt(now);
      adjustFlame({ span: [Math.min(from, to), Math.max(from, to) + 1] });
    });
  });
  track.addEventListener("keydown", pressInTrack);
}

/** @param {FlameState} flame @param {Settings} settings */
export function showActivity(flame, settings) {
  const { threads, interval } = stacks();
  byId("activity").hidden = interval === 0;
  if (interval === 0) return;
  if (drawnFor !== settingsKey(settings)) draw(settings);
  drawnFor = settingsKey(settings);
  const chosen = threadOf(flame);
  for (const list of ["thread-names", "strips"]) {
    [...byId(list).children].forEach((row, at) =>
      row.classList.toggle("aside", chosen >= 0 && at !== chosen),
    );
  }
  [...byId("thread-names").children].forEach((row, at) => (row.ariaPressed = `${at === chosen}`));

  const span = spanOf(flame);
  byId("span").hidden = !span;
  if (!span) {
    const hint = `0 to ${seconds(length())} s. Drag across a span to get its --time value.`;
    return setChildren(byId("time-option"), hint);
  }
  const [left, right] = span.map((end) => (100 * end) / length());
  Object.assign(byId("span").style, { left: `${left}%`, width: `${right - left}%` });
  const option = [`--time ${span.map(seconds)}`, threads[chosen]?.filter].filter(Boolean).join(" ");
  setChildren(byId("time-option"), "For a report of this span, add ", html("code", {}, option));
}

/** The number of intervals. */
function length() {
  return stacks().threads[0].activity.length;
}

/** An address may hold any numbers. @param {FlameState} flame */
function spanOf({ span }) {
  return span && span[0] < span[1] && span[1] <= length() ? span : null;
}

/** The start of an interval, with the digits that tell it from the next. @param {number} number */
function seconds(number) {
  const { interval } = stacks();
  return Number((number * interval).toFixed(clamp(1 - Math.floor(Math.log10(interval)), 0, 9)));
}

/** @param {Settings} settings */
function draw(settings) {
  const { threads } = stacks();
  const names = threads.map(({ label, figures }) => {
    const name = html("span", {}, label);
    const button = html("button", { title: label }, figureCell(figures, settings), name);
    button.addEventListener("click", () =>
      adjustFlame({ thread: state.flame?.thread === label ? null : label }),
    );
    return button;
  });
  const highest = Math.max(1, ...threads.map(({ activity }) => Math.max(...activity)));
  const strips = threads.map(({ activity }) => {
    // Even one sample must show.
    const heights = activity.map((samples) => samples && Math.max(samples / highest, 0.1));
    const steps = heights.map((height) => `V${(1 - height).toFixed(2)}h1`).join("");
    const attributes = { viewBox: `0 0 ${length()} 1`, preserveAspectRatio: "none" };
    return svg("svg", attributes, svg("path", { d: `M0 1${steps}V1z` }));
  });
  setChildren(byId("thread-names"), ...names);
  setChildren(byId("strips"), ...strips);
}

/** @param {PointerEvent} event */
function intervalAt({ clientX }) {
  const { left, width } = track.getBoundingClientRect();
  return clamp(Math.floor(((clientX - left) / width) * length()), 0, length() - 1);
}

/** Arrows move the span, and with Shift its end. @param {KeyboardEvent} press */
function pressInTrack(press) {
  if (!state.flame || !["ArrowLeft", "ArrowRight", "Escape"].includes(press.key)) return;
  press.preventDefault();
  press.stopPropagation();
  const step = Math.ceil(length() / 40);
  const distance = press.key === "ArrowLeft" ? -step : step;
  const span = spanOf(state.flame);
  if (press.key === "Escape") return adjustFlame({ span: null });
  if (!span) return adjustFlame({ span: [0, step] });
  const [from, to] = span;
  const shift = clamp(distance, -from, length() - to);
  adjustFlame({
    span: press.shiftKey
      ? [from, clamp(to + distance, from + 1, length())]
      : [from + shift, to + shift],
  });
}
