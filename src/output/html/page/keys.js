// The keyboard. One table both binds the keys and lists them.

import { adjust, state } from "page/address.js";
import { byId, clamp, html } from "page/dom.js";
import * as flame from "page/flame.js";
import { camera as codeCamera, frameSelection } from "page/graph.js";
import { ZOOM_STEP, toggleSource } from "page/method.js";
import { focusSearch, stepMethod, toggleList } from "page/methods.js";
import { follow, stepBlock, stepHot, stepInstruction } from "page/moves.js";
import { toHottestLoop, toggleFolds } from "page/moves.js";
import { framePassSelection, passCamera } from "page/pass-graph.js";
import { stepIr, stepPass, toMaker, togglePasses } from "page/pass-moves.js";
import { toggleInlined } from "page/source.js";
import { stepEvent, stepUnit, toggleCycleRanges } from "page/toolbar.js";
import { toggleFlame, toggleOverview, toggleTheme } from "page/toolbar.js";

/**
 * What some keys do, and an action for each.
 * @template {unknown[]} Arguments
 * @typedef {[string, Record<string, (...args: Arguments) => void>]} Binding
 */

const PAN_STEP = 90;
const PAGE = 25;
const LINE_HEIGHT = 40;
/** @type {Record<string, string>} */
const KEY_CAPS = { ArrowDown: "↓", ArrowUp: "↑", ArrowLeft: "←", ArrowRight: "→" };

const help = /** @type {HTMLDialogElement} */ (byId("help"));
/** Whether the Tab key moved the focus last, and not a pointer. */
let isTabbing = false;

/** @type {Binding<[]>[]} */
const ANYWHERE = [
  ["Search methods", { "/": focusSearch }],
  ["Previous, next method", { "[": () => stepMethod(-1), "]": () => stepMethod(1) }],
  ["Overview, and back", { o: toggleOverview }],
  ["Flame graph, and back", { g: toggleFlame }],
  ["Next, previous event", { e: () => stepEvent(1), E: () => stepEvent(-1) }],
  ["Share, count or samples", { u: stepUnit }],
  ["Cycles as avg or avg(min/max)", { c: toggleCycleRanges }],
  ["Hide or show the method list", { m: toggleList }],
  ["Light or dark", { t: toggleTheme }],
  ["These keys", { "?": () => help.showModal() }],
];

/** Moves the selection in the listing, and scrolls any other tab. @param {number} distance */
const lines = (distance) => (/** @type {Spot} */ spot) => {
  if (state.tab === "listing") return stepInstruction(spot, distance);
  const tab = byId(state.tab);
  const most = Number.isFinite(distance) ? tab.clientHeight - LINE_HEIGHT : tab.scrollHeight;
  tab.scrollBy(0, clamp(distance * LINE_HEIGHT, -most, most));
};

/** @type {Binding<[Spot]>[]} */
const IN_CODE = [
  ["Next instruction", { j: lines(1), ArrowDown: lines(1) }],
  ["Previous instruction", { k: lines(-1), ArrowUp: lines(-1) }],
  ["A page down, up", { PageDown: lines(PAGE), PageUp: lines(-PAGE) }],
  ["First, last instruction", { Home: lines(-Infinity), End: lines(Infinity) }],
  ["Next, previous block", { J: (spot) => stepBlock(spot, 1), K: (spot) => stepBlock(spot, -1) }],
  ["Next colder, hotter instruction", { n: (at) => stepHot(at, 1), N: (at) => stepHot(at, -1) }],
  ["Hottest loop", { h: toHottestLoop }],
  ["Follow a branch or call", { Enter: follow }],
  ["Hide or show the source", { v: toggleSource }],
  ["Open or close what was inlined", { x: toggleInlined }],
  [
    "Listing or summary",
    { i: () => adjust({ tab: state.tab === "listing" ? "summary" : "listing" }) },
  ],
  ["Compiler passes, and back", { p: togglePasses }],
];

/** @param {1 | -1} direction */
const irLines = (direction) => (/** @type {Spot} */ spot) => stepIr(spot, direction);

/** In that tab, these come before the keys of the code. @type {Binding<[Spot]>[]} */
const IN_PASSES = [
  ["Previous pass", { ",": (at) => stepPass(at, -1), ArrowLeft: (at) => stepPass(at, -1) }],
  ["Next pass", { ".": (at) => stepPass(at, 1), ArrowRight: (at) => stepPass(at, 1) }],
  ["Next IR instruction", { j: irLines(1), ArrowDown: irLines(1) }],
  ["Previous IR instruction", { k: irLines(-1), ArrowUp: irLines(-1) }],
  ["Next, previous change", { n: (at) => stepIr(at, 1, true), N: (at) => stepIr(at, -1, true) }],
  ["The pass that made it", { Enter: toMaker }],
];

const camera = () => (state.tab === "passes" ? passCamera : codeCamera);

/** @type {Binding<[Spot]>[]} */
const IN_GRAPH = [
  [
    "Pan",
    {
      w: () => camera().pan(0, -PAN_STEP),
      a: () => camera().pan(-PAN_STEP, 0),
      s: () => camera().pan(0, PAN_STEP),
      d: () => camera().pan(PAN_STEP, 0),
    },
  ],
  ["Zoom in", { "+": () => camera().zoom(ZOOM_STEP), "=": () => camera().zoom(ZOOM_STEP) }],
  ["Zoom out", { "-": () => camera().zoom(1 / ZOOM_STEP) }],
  ["Fit the whole graph", { f: () => camera().fit() }],
  [
    "Back to the selection",
    { 0: () => (state.tab === "passes" ? framePassSelection() : frameSelection()) },
  ],
  ["Fold or unfold cold blocks", { z: toggleFolds }],
];

/** @type {Binding<[]>[]} */
const IN_FLAME = [
  ["Frame above, below", { ArrowUp: flame.stepUp, ArrowDown: flame.stepDown }],
  [
    "Frame to the left, right",
    { ArrowLeft: () => flame.stepAside(-1), ArrowRight: () => flame.stepAside(1) },
  ],
  ["Open its code", { Enter: flame.openCurrent }],
  ["Zoom to it, and out again", { z: flame.zoomToCurrent, 0: flame.resetZoom }],
  ["Find frames", { f: flame.focusFind }],
  ["Next, previous match", { n: () => flame.stepMatch(1), N: () => flame.stepMatch(-1) }],
  ["Invert", { i: flame.invert }],
  ["Next, previous thread", { h: () => flame.stepThread(1), H: () => flame.stepThread(-1) }],
];

export function setUpKeys() {
  addEventListener("keydown", press);
  addEventListener("pointerdown", () => (isTabbing = false));
  byId("to-help").addEventListener("click", () => help.showModal());
  help.addEventListener("click", ({ target }) => target === help && help.close());
  byId("keys").append(
    list("Anywhere", ANYWHERE),
    list("Code", IN_CODE),
    list("Graph", IN_GRAPH),
    list("Passes", IN_PASSES),
    list("Flame graph", IN_FLAME),
  );
}

/** @param {KeyboardEvent} event */
function press(event) {
  if (event.key === "Tab") isTabbing = true;
  if (help.open && event.key === "?") help.close();
  else if (help.open || !isOurs(event) || !act(event.key)) return;
  event.preventDefault();
  // A button that was clicked earlier would otherwise take the next Enter.
  const target = /** @type {HTMLElement} */ (event.target);
  if (!help.open && target.matches("button, select")) target.blur();
}

/** Shortcuts are the browser's, and a control keeps the keys it needs. @param {KeyboardEvent} event */
function isOurs(event) {
  const target = /** @type {Element} */ (event.target);
  // Some keyboards need AltGr or Option for brackets.
  const isChord = event.metaKey || (event.ctrlKey && !event.getModifierState("AltGraph"));
  if (isChord || (event.altKey && /^\w/.test(event.key)) || target.matches("input")) return false;
  // A control that was used with the pointer still has the focus, but the reader has moved on.
  if (event.key.length === 1 || !isTabbing) return true;
  return !target.matches(event.key === "Enter" ? "a, button, select" : "select");
}

/** @param {string} key @returns {boolean} Whether the key does anything here. */
function act(key) {
  const anywhere = ANYWHERE.find(([, actions]) => key in actions)?.[1][key];
  const bindings = [...(state.tab === "passes" ? IN_PASSES : []), ...IN_CODE, ...IN_GRAPH];
  const inMethod = bindings.find(([, actions]) => key in actions)?.[1][key];
  const inFlame = IN_FLAME.find(([, actions]) => key in actions)?.[1][key];
  if (anywhere) anywhere();
  else if (inFlame && state.flame) inFlame();
  else if (inMethod && state.spot) inMethod(state.spot);
  else return false;
  return true;
}

/** @param {string} title @param {[string, object][]} bindings */
function list(title, bindings) {
  const items = bindings.flatMap(([text, actions]) => [
    html("dt", {}, ...Object.keys(actions).map((key) => html("kbd", {}, KEY_CAPS[key] ?? key))),
    html("dd", {}, text),
  ]);
  return html("section", {}, html("h3", {}, title), html("dl", {}, ...items));
}
