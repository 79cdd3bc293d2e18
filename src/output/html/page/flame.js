// The view of the call stacks: a flame graph, its controls, and a cursor for the keyboard.

import { setUpActivity, showActivity } from "page/activity.js";
import { adjustFlame, go, goToFlame, state } from "page/address.js";
import { byId, html, numberAt, setChildren } from "page/dom.js";
import { counted, figureText } from "page/figures.js";
import { drawBoxes, marksOf } from "page/flame-boxes.js";
import { figuresOf, matcher, search, stacks, threadOf, treeOf } from "page/flame-tree.js";

const area = byId("calls");
const find = /** @type {HTMLInputElement} */ (byId("find"));
const threads = /** @type {HTMLSelectElement} */ (byId("thread"));

/** @type {Map<Call, HTMLElement>} */
let boxes = new Map();
let drawnFor = "";
/** The number of the call that keys act on. */
let cursor = -1;
let clickZooms = false;

export function setUpFlame() {
  setUpActivity();
  area.addEventListener("click", (click) => {
    const call = callAt(click);
    if (!call) return;
    cursor = call.number;
    if (call.place && clickZooms === click.shiftKey) go(call.place);
    else zoomTo(call);
  });
  area.addEventListener("pointerover", (event) => describe(callAt(event) ?? current()));
  area.addEventListener("pointerleave", () => state.flame && describe(current()));
  find.addEventListener("input", () => adjustFlame({ search: find.value }));
  find.addEventListener("keydown", ({ key }) => {
    if (key === "Enter") stepMatch(1);
    if (key === "Escape") adjustFlame({ search: "" });
    if (key === "Enter" || key === "Escape") area.focus({ preventScroll: true });
  });
  threads.addEventListener("input", () => adjustFlame({ thread: threads.value || null }));
  byId("invert").addEventListener("click", invert);
  byId("zoom-reset").addEventListener("click", resetZoom);
  byId("click-opens").addEventListener("click", () => chooseClick(false));
  byId("click-zooms").addEventListener("click", () => chooseClick(true));
  chooseClick(false);
  new ResizeObserver(() => state.flame && showFlame(state.flame, state)).observe(byId("flame"));
}

/** @param {boolean} zooms */
function chooseClick(zooms) {
  clickZooms = zooms;
  byId("click-opens").ariaPressed = String(!zooms);
  byId("click-zooms").ariaPressed = String(zooms);
  area.classList.toggle("zooms", zooms);
}

/** @param {FlameState} flame @param {Settings} settings */
export function showFlame(flame, settings) {
  if (threads.length === 0) {
    const options = stacks().threads.map(({ label }) => html("option", { value: label }, label));
    threads.append(html("option", { value: "" }, "all threads"), ...options);
    threads.hidden = options.length < 2;
  }
  threads.selectedIndex = threadOf(flame) + 1;
  if (find.value !== flame.search) find.value = flame.search;
  byId("invert").ariaPressed = String(flame.inverted);
  showActivity(flame, settings);

  const { key, root, zoom } = shown();
  const matches = matcher(flame.search);
  const drawing = JSON.stringify([key, zoom.number, flame.search, area.clientWidth]);
  if (drawing !== drawnFor) boxes = drawBoxes(area, zoom, matches);
  drawnFor = drawing;
  byId("zoom-reset").toggleAttribute("disabled", zoom === root);
  area.classList.toggle("searching", flame.search.trim() !== "");
  const share = figureText(figuresOf(search(root, matches), settings.event), settings);
  byId("found").textContent = flame.search.trim() && (share ? `${share} matches` : "no match");
  showCursor();
}

/** The tree of the state, and the call that fills the width. */
function shown() {
  const flame = /** @type {FlameState} */ (state.flame);
  const tree = treeOf(flame, state.event);
  const zoom = tree.calls[flame.zoom];
  return { ...tree, zoom: zoom?.count > 0 ? zoom : tree.root };
}

/** @param {Event} event */
function callAt(event) {
  const number = numberAt(event, "call");
  return number === undefined ? undefined : (shown().calls[number] ?? shown().root);
}

function current() {
  const { calls, zoom } = shown();
  return boxes.has(calls[cursor]) ? calls[cursor] : zoom;
}

function showCursor() {
  const call = current();
  area.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
  boxes.get(call)?.setAttribute("aria-selected", "true");
  area.setAttribute("aria-activedescendant", `call-${call.number}`);
  describe(call);
}

/** @param {Call} call */
function describe(call) {
  const text = (/** @type {Parameters<typeof figuresOf>[0]} */ sum) =>
    figureText(figuresOf(sum, state.event), state);
  const own = { samples: call.samples, count: call.count, isLowerBound: false };
  for (const child of call.children) {
    own.samples -= child.samples;
    own.count -= child.count;
  }
  const { frame } = call;
  const hasOwn = !state.flame?.inverted && frame.kind !== "rest" && own.samples > 0;
  const remarks = [
    counted(call.samples, "sample"),
    hasOwn && `${text(own)} self`,
    marksOf(frame),
    call.isLowerBound && "a lower bound: some stacks are incomplete",
    frame.kind === "missing" && "the recording lacks frames here",
    frame.kind === "rest" && "each too small for this page",
  ];
  setChildren(
    byId("call-details"),
    html("b", {}, text(call)),
    html("span", { class: "name" }, frame.name ?? frame.label),
    html("small", {}, remarks.filter(Boolean).join(" · ")),
  );
}

/** @param {Call | null | undefined} call One that is not drawn is zoomed to. */
function moveTo(call) {
  if (!call) return;
  cursor = call.number;
  if (!boxes.has(call)) adjustFlame({ zoom: call.parent?.number ?? -1 });
  if (!boxes.has(call)) adjustFlame({ zoom: call.number });
  showCursor();
  boxes.get(call)?.scrollIntoView({ block: "nearest" });
}

/** @param {Call} call */
function zoomTo(call) {
  if (state.flame) goToFlame({ ...state.flame, zoom: call.number });
}

export function stepUp() {
  const { parent } = current();
  if (parent?.number === -1 && shown().zoom !== parent) resetZoom();
  moveTo(parent);
}

export function stepDown() {
  moveTo(current().children.find((child) => boxes.has(child)));
}

/** To the next box of the same row. @param {1 | -1} direction */
export function stepAside(direction) {
  const call = current();
  const left = (/** @type {Call} */ each) => parseFloat(boxes.get(each)?.style.left ?? "");
  const row = [...boxes.keys()].filter(({ depth }) => depth === call.depth);
  row.sort((a, b) => left(a) - left(b));
  moveTo(row[row.indexOf(call) + direction]);
}

/** From the costliest down, round and round. @param {1 | -1} direction */
export function stepMatch(direction) {
  const { calls } = search(shown().root, matcher(find.value));
  const rank = calls.indexOf(current());
  moveTo(calls.at(rank < 0 ? 0 : (rank + direction) % calls.length));
}

export function openCurrent() {
  const { place } = current();
  if (place) go(place);
}

export function zoomToCurrent() {
  zoomTo(current());
}

export function resetZoom() {
  zoomTo(shown().root);
}

export function invert() {
  cursor = -1;
  if (state.flame) goToFlame({ ...state.flame, inverted: !state.flame.inverted, zoom: -1 });
}

/** All threads come between the last and the first. @param {1 | -1} direction */
export function stepThread(direction) {
  const next = (threads.selectedIndex + direction + threads.length) % threads.length;
  adjustFlame({ thread: threads.options[next].value || null });
}

export function focusFind() {
  find.focus();
  find.select();
}
