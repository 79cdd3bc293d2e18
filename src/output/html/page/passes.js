// The tab of a method's compiler passes: the choice of a pass, the selected IR instruction with
// its history, and what the pass changed.

import { adjust, hrefWith, state } from "page/address.js";
import { byId, html, numberAt, setChildren } from "page/dom.js";
import { counted, figureCell } from "page/figures.js";
import { passCamera, showPassGraph } from "page/pass-graph.js";
import { lifeOf, passKeys, passSelection, pieces, usersOf } from "page/pass-model.js";
import { neighbour, stepPass, togglePasses } from "page/pass-moves.js";
import { SIGNS } from "page/pass-shapes.js";
import { card, link } from "page/tables.js";

/** Of a list of changes or uses. The graph shows the rest. */
const MOST_ROWS = 200;

const choice = /** @type {HTMLSelectElement} */ (byId("pass-choice"));

/** @param {number} zoomStep */
export function setUpPasses(zoomStep) {
  /** @param {string} id @param {(spot: Spot) => void} act */
  const onClick = (id, act) =>
    byId(id).addEventListener("click", () => state.spot && act(state.spot));
  onClick("to-passes", (spot) => state.tab === "passes" || togglePasses(spot));
  onClick("previous-pass", (spot) => stepPass(spot, -1));
  onClick("next-pass", (spot) => stepPass(spot, 1));
  onClick("pass-zoom-in", () => passCamera.zoom(zoomStep));
  onClick("pass-zoom-out", () => passCamera.zoom(1 / zoomStep));
  onClick("pass-fit", () => passCamera.fit());
  choice.addEventListener("input", () => adjust({ pass: choice.value }));
  byId("pass-canvas").addEventListener("click", (click) => {
    const ir = numberAt(click, "ir");
    if (ir !== undefined) location.hash = hrefWith({ ir });
  });
}

/** @param {Spot} spot @param {State} now */
export function showPasses(spot, now) {
  const { snapshot, id = null } = passSelection(spot, now) ?? {};
  if (!snapshot) return;
  const { of, pass } = snapshot;
  const option = (/** @type {Pass} */ { name, changes }, /** @type {number} */ index) =>
    html("option", { value: passKeys(of)[index] }, changes ? name : `${name} (no change)`);
  setChildren(choice, ...of.passes.map(option));
  choice.selectedIndex = pass;
  byId("previous-pass").toggleAttribute("disabled", neighbour(snapshot, -1) < 0);
  byId("next-pass").toggleAttribute("disabled", neighbour(snapshot, 1) < 0);
  setChildren(
    byId("pass-cards"),
    id !== null && instructionCard(spot.method, snapshot, id, now),
    changesCard(snapshot),
    passesCard(snapshot),
    scalarLoopsCard(of),
  );
  showPassGraph(snapshot, id, now);
}

/** @param {number} method @param {Snapshot} snapshot @param {number} id @param {Settings} settings */
function instructionCard(method, snapshot, id, settings) {
  const { of, pass, texts } = snapshot;
  const [life, outcome] = [lifeOf(of, id), of.outcomes[id]];
  if (life.length === 0) return null;
  const [, , , firstText = "", firstDetails] = life[0].change;
  const { text = firstText, details = firstDetails } = texts.get(id) ?? {};
  const isGone = life.some((step) => step.change[1] === "removed" && step.pass < pass);
  const absence = life[0].pass > pass ? "not yet made" : isGone ? "already removed" : "";
  const spelled = pieces(text).map(({ text, input }) =>
    input === undefined ? text : irLink(input, text),
  );
  const users = usersOf(snapshot, id).slice(0, MOST_ROWS);
  const uses = users.flatMap((user) => [" ", irLink(user, titleOf(snapshot, user))]);
  const steps = life.map((step) =>
    html("li", {}, passLink(snapshot, step.pass, id), ` ${step.change[2]}`),
  );
  const code = outcome?.at !== undefined && link({ method, instruction: outcome.at }, "its code");
  return card(
    "Instruction",
    absence,
    html("p", { class: "ir-text" }, figureCell(outcome?.figures, settings), ...spelled),
    html("p", { class: "ir-details" }, details),
    users.length > 0 && html("p", { class: "ir-uses" }, "Used by", ...uses),
    outcome?.reason && html("p", { class: "ir-reason" }, outcome.reason),
    html("ol", { "aria-label": "History" }, ...steps),
    outcome && html("p", { class: "ir-details" }, code, code && " ", outcome.locations),
  );
}

/** @param {Snapshot} snapshot */
function changesCard(snapshot) {
  const { name, tally, changes } = snapshot.of.passes[snapshot.pass];
  if (!changes) return card(name, "changed nothing");
  const rows = changes.slice(0, MOST_ROWS).map(([id, kind, phrase]) => {
    const sign = html("b", { class: `mark ${kind}`, title: kind }, SIGNS[kind]);
    return html("li", {}, sign, irLink(id, titleOf(snapshot, id)), html("small", {}, phrase));
  });
  const rest = changes.length - rows.length;
  return card(
    name,
    tally || "changed only blocks and edges",
    html("ul", { class: "changes" }, ...rows),
    rest > 0 && html("p", { class: "empty" }, `The graph marks ${counted(rest, "more change")}.`),
  );
}

/** @param {Snapshot} snapshot */
function passesCard(snapshot) {
  const { passes } = snapshot.of;
  const rows = passes.flatMap(({ changes, tally }, index) =>
    changes ? [html("li", {}, passLink(snapshot, index), html("small", {}, tally))] : [],
  );
  const idle = passes.filter(({ changes }) => !changes).map(({ name }) => name);
  return card(
    "Passes",
    "",
    html("ol", {}, ...rows),
    idle.length > 0 && html("p", { class: "empty" }, `Changed nothing: ${idle.join(", ")}`),
  );
}

/** @param {Passes} of */
function scalarLoopsCard({ scalarLoops }) {
  const rows = Object.values(scalarLoops).map((reason) => html("li", {}, reason));
  return rows.length > 0 && card("Scalar loops", "", html("ul", {}, ...rows.slice(0, MOST_ROWS)));
}

/** `i46 BoundsCheck`. @param {Snapshot} snapshot @param {number} id */
function titleOf({ texts }, id) {
  return texts.get(id)?.text.split(" ", 2).join(" ") ?? String(id);
}

/** @param {number} ir @param {string} text */
function irLink(ir, text) {
  return html("a", { class: "ir-link", href: hrefWith({ ir }) }, text);
}

/** @param {Snapshot} snapshot @param {number} index @param {number | null} [ir] */
function passLink({ of, pass }, index, ir = state.ir) {
  const href = hrefWith({ pass: passKeys(of)[index], ir });
  return html("a", { href, "aria-current": index === pass ? "step" : null }, of.passes[index].name);
}
