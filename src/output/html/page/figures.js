// Figures as text and as cells. They arrive worked out; this only chooses and spells them.

import { html } from "page/dom.js";
import { report } from "page/model.js";

/** @typedef {Figures | null | undefined} MaybeFigures */

const GROUPED = new Intl.NumberFormat("en");
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const SHORT = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
/** @type {[number, string][]} */
const TIME_UNITS = [
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
];

export const grouped = GROUPED.format;

/** @param {number} number @param {string} noun */
export function counted(number, noun) {
  return `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {Cost} cost @param {number} event */
export function countText({ count }, event) {
  if (!report.events[event].time) return COMPACT.format(count).replace("B", "G");
  const [size, unit] = TIME_UNITS.find(([size]) => count >= size) ?? [1, "ns"];
  return `${SHORT.format(count / size)} ${unit}`;
}

/** @param {Cost} cost */
function isRough({ samples }) {
  return samples < report.enoughSamples;
}

/**
 * Empty without a sample, with a `~` if it rests on few, and with a `≥` if it is a lower bound.
 * @param {MaybeFigures} figures @param {Pick<Settings, "event" | "unit">} settings
 */
export function figureText(figures, { event, unit }) {
  const cost = figures?.costs[event];
  if (!cost) return "";
  const bound = cost.share.startsWith("≥") ? "≥" : "";
  if (unit === "samples") return bound + grouped(cost.samples);
  if (unit === "share") return cost.share;
  return `${bound}${isRough(cost) ? "~" : ""}${countText(cost, event)}`;
}

/**
 * A figure with its `~` in an element of its own. At the size of the digits it reads as a minus.
 * @param {string} text @param {(tilde: string) => Element} [wrap]
 */
export function legible(text, wrap = (tilde) => html("span", { class: "tilde" }, tilde)) {
  return text.startsWith("~") ? [wrap("~"), text.slice(1)] : [text];
}

/** A loop's cost, and what a share is of. @param {Loop} loop @param {Settings} settings */
export function loopFigure({ figures }, settings) {
  const text = figureText(figures, settings);
  return text && settings.unit === "share" ? `${text} of method` : text;
}

/** Its share of the profile, and what else is known of it. @param {Loop} loop @param {Settings} settings */
export function loopRemarks({ ofProfile, remarks }, { event }) {
  const share = ofProfile?.costs[event]?.share;
  return share ? [`${share} of profile`, ...remarks] : remarks;
}

/** Every unit at once, for a tooltip. @param {MaybeFigures} figures @param {number} event */
export function figureDetails(figures, event) {
  const cost = figures?.costs[event];
  if (!cost) return undefined;
  const { name, time } = report.events[event];
  const count = `${grouped(cost.count)}${time ? " ns" : ""}`;
  const bound = cost.share.startsWith("≥") ? "; a lower bound: some stacks are incomplete" : "";
  return `${name}: ${cost.share}, ${count}, ${counted(cost.samples, "sample")}${bound}`;
}

/** The class that colours something. @param {MaybeFigures} figures @param {number} event */
export function heat(figures, event) {
  const cost = figures?.costs[event];
  return `heat-${cost ? (cost.flag ?? "sampled") : "none"}`;
}

/** @param {MaybeFigures} figures @param {Pick<Settings, "event" | "unit">} settings */
export function figureCell(figures, settings) {
  const cost = figures?.costs[settings.event];
  const attributes = {
    class: `figure ${heat(figures, settings.event)}${cost && isRough(cost) ? " rough" : ""}`,
    title: figureDetails(figures, settings.event),
  };
  return html("span", attributes, ...legible(figureText(figures, settings)));
}

/** @param {MaybeFigures} figures @param {number} ratio */
export function ratioCell(figures, ratio) {
  const reading = figures?.ratios?.[ratio];
  return html("span", { class: `figure grade-${reading?.grade ?? 0}` }, reading?.text);
}

/** @param {Overview["ratios"][number]} ratio */
export function ratioTitle({ label, estimate }) {
  const title = estimate ? "An estimate: its events were sampled apart, not as a group" : null;
  return html("span", { title }, estimate ? `${label}*` : label);
}

/** As `perf annotate` spells it. @param {Timing} timing @param {Settings} settings */
export function cyclesText({ avg, min, max }, { cycleRanges }) {
  return cycleRanges ? `${avg}(${min}/${max})` : String(avg);
}

/** A bar as long as a share. @param {MaybeFigures} figures @param {number} event */
export function shareBar(figures, event) {
  const length = `width: ${figures?.costs[event]?.share.replace(/^[≥~<]+/, "") ?? 0}`;
  return html("span", { class: "bar" }, html("span", { style: length }));
}

/** Changes whenever figures must be drawn anew. @param {Settings} settings */
export function settingsKey({ event, unit, cycleRanges }) {
  return `${event} ${unit} ${cycleRanges}`;
}
