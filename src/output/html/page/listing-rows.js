// The rows of a listing: block titles, where code came from, instructions, and callees.

import { href } from "page/address.js";
import { clamp, html } from "page/dom.js";
import { counted, cyclesText, figureCell, figureText } from "page/figures.js";
import { loopFigure, loopRemarks, ratioCell, ratioTitle } from "page/figures.js";
import { report } from "page/model.js";
import { link } from "page/tables.js";

/**
 * A column of figures. Its width is in characters.
 * @typedef {{title: Node | string, width: number, isPrimary?: boolean,
 *   cell: (figures?: Figures, instruction?: Instruction) => HTMLElement}} Column
 */

const DEEPEST_BARS = 6;
const LONGEST_TITLE = 13;

/** @param {Method} method @param {Settings} settings @returns {Column[]} */
export function columnsOf({ instructions, blocks }, settings) {
  /** @type {Column[]} */
  const columns = [];
  report.events.forEach(({ name }, event) => {
    const isPrimary = event === settings.event;
    if (!isPrimary && !blocks.some(({ figures }) => figures?.costs[event])) return;
    columns.push({
      title: name,
      width: clamp(name.length, 8, LONGEST_TITLE),
      isPrimary,
      cell: (figures) => figureCell(figures, { ...settings, event }),
    });
  });
  report.ratios.forEach((ratio, index) => {
    if (!blocks.some(({ figures }) => figures?.ratios?.[index])) return;
    const width = Math.max(ratio.label.length + 1, 6);
    columns.push({ title: ratioTitle(ratio), width, cell: (figures) => ratioCell(figures, index) });
  });
  if (instructions.some(({ cycles }) => cycles)) {
    const text = (/** @type {Timing | undefined} */ cycles) =>
      cycles ? cyclesText(cycles, settings) : "";
    const width = instructions.reduce((most, { cycles }) => Math.max(most, text(cycles).length), 6);
    const cyclesCell = (/** @type {Timing | undefined} */ cycles) => {
      const title = cycles && counted(cycles.runs, "run");
      return html("span", { class: "figure cycles", title }, text(cycles));
    };
    columns.push(
      { title: "cycles", width, cell: (_, found) => cyclesCell(found?.cycles) },
      { title: "IPC", width: 5, cell: (_, found) => html("span", { class: "figure" }, found?.ipc) },
    );
  }
  return columns;
}

/** @param {ListingRow} row @param {Method} method @param {Column[]} columns @param {Settings} settings */
export function rowElement(row, method, columns, settings) {
  const instruction = method.instructions[row.at];
  const block = method.blocks[instruction.block];
  const figures =
    row.kind === "gap" ? row.gap.figures : row.kind === "block" ? block.figures : undefined;
  const cells = columns.map(({ cell, isPrimary }) => {
    const element = row.kind === "code" ? cell(instruction.figures, instruction) : cell(figures);
    element.classList.toggle("primary", isPrimary ?? false);
    return element;
  });
  const depth = block.loop === undefined ? 0 : method.loops[block.loop].depth;
  const bars = html("span", { class: "loops", style: `--depth: ${Math.min(depth, DEEPEST_BARS)}` });
  const element = html("div", { class: `row ${row.kind}` }, ...cells, bars);
  if (row.kind === "block") {
    element.dataset.block = String(instruction.block);
    element.append(blockTitle(instruction.block, method, settings));
    return element;
  }
  if (row.kind === "gap") {
    element.append(html("span", { class: "wide" }, `⋯ ${row.gap.label}`));
    return element;
  }
  element.dataset.instruction = String(row.at);
  if (row.kind === "callee") element.append(calleeText(row.callee, settings));
  else if (row.kind === "origin") element.append(originText(row));
  else element.append(...codeCells(row.at, method));
  return element;
}

/** The row of a block without instructions, which is there only while it is selected. @param {Block} block @param {Method} method */
export function emptyBlockRow({ name, entry }, { blocks, instructions }) {
  const onwards = entry === null ? "" : `; it leads to ${blocks[instructions[entry].block].name}`;
  const text = html(
    "span",
    { class: "all" },
    html("b", {}, name),
    ` has no instructions${onwards}`,
  );
  return html("div", { class: "row empty", "aria-current": "true" }, text);
}

/** @param {number} index @param {Method} method @param {Settings} settings */
function blockTitle(index, { blocks, loops }, settings) {
  const { name, figures, loop } = blocks[index];
  const headed = loop !== undefined && loops[loop].header === index ? loops[loop] : null;
  const flag = figures?.costs[settings.event]?.flag;
  const remarks = headed && [
    `loop ${loopFigure(headed, settings)}`,
    ...loopRemarks(headed, settings),
  ];
  return html(
    "span",
    { class: "wide" },
    html("b", {}, name),
    flag && html("small", {}, flag),
    remarks && html("small", { class: "loop-remark" }, remarks.join(" · ")),
  );
}

/** @param {{title: string, text?: string}} origin */
function originText({ title, text }) {
  const source = text && html("span", { class: "source" }, ` ${text}`);
  const element = html("span", { class: "wide" }, title, source);
  element.title = element.textContent;
  return element;
}

/** @param {Row} callee @param {Settings} settings */
function calleeText({ label, figures, place }, settings) {
  const cost = figureText(figures, settings) || "nothing";
  const title = "From call chains. A share is of this method's cost with its callees.";
  return html("span", { class: "wide", title }, `↳ ${cost} in `, link(place, label));
}

/** @param {number} at @param {Method} method */
function codeCells(at, { instructions, blocks }) {
  const { offset, text, target, note, callee } = instructions[at];
  const [mnemonic, operands, comment] = text;
  const landing = target?.instruction === undefined ? null : instructions[target.instruction];
  const arrow = landing && ` ${landing.offset <= offset ? "↑" : "↓"}${blocks[landing.block].name}`;
  const destination = callee ? html("span", { class: "callee" }, callee) : operands;
  const code = html(
    "span",
    { class: "assembly", title: [text.join(" "), note].join("\n").trim() },
    html("span", { class: "mnemonic" }, `${mnemonic} `),
    target ? html("a", { href: href(target), tabindex: -1 }, destination, arrow) : destination,
    callee && html("span", { class: "comment" }, ` ${operands}`),
    comment && !callee && html("span", { class: "comment" }, ` ; ${comment}`),
  );
  const isEvidence = note?.startsWith("◆");
  return [
    html("span", { class: "offset" }, offset.toString(16)),
    code,
    // The IR of a call only repeats its callee, which needs the room.
    ...(note && (isEvidence || !(callee && note.includes(callee)))
      ? [html("span", { class: isEvidence ? "note evidence" : "note", title: note }, note)]
      : []),
  ];
}
