// A method's code in address order.

import { go, state } from "page/address.js";
import { byId, html, numberAt, setChildren } from "page/dom.js";
import { codeOfLine } from "page/lines.js";
import { columnsOf, emptyBlockRow, rowElement } from "page/listing-rows.js";
import { methodAt } from "page/model.js";
import { Scroller } from "page/scroller.js";

const listing = byId("listing");
const scroller = new Scroller(listing, 20);

/** @type {{method?: Method, spot?: Spot}} */
let shown = {};

export function setUpListing() {
  listing.addEventListener("click", (click) => {
    const link = /** @type {Element} */ (click.target).closest("a");
    const opensElsewhere = link && (click.ctrlKey || click.metaKey || click.shiftKey);
    // Drawing the rows again would drop text that was just marked for copying.
    const isMarking = !link && getSelection()?.isCollapsed === false;
    if (!state.spot || opensElsewhere || isMarking) return;
    const [block, instruction] = [numberAt(click, "block"), numberAt(click, "instruction")];
    if ((block ?? instruction) !== undefined) go({ method: state.spot.method, block, instruction });
    if (!link) return;
    // The link's row has just been selected, so that Back returns to it.
    click.preventDefault();
    location.assign(link.href);
  });
}

/** @param {Spot} spot @param {Settings} settings */
export function showListing(spot, settings) {
  const method = methodAt(spot.method);
  const [isNew, hasMoved] = [method !== shown.method, spot !== shown.spot];
  shown = { method, spot };
  const [{ rows }, onLine] = [method, codeOfLine(spot)];

  const columns = columnsOf(method, settings);
  showTitles(method, columns);
  const target = spot.instruction === null ? null : method.instructions[spot.instruction].target;
  const block = method.blocks[spot.block];
  const selected = rowOf(spot, method);
  const added = block.length === 0 ? selected : Infinity;
  scroller.show(rows.length + (block.length === 0 ? 1 : 0), (index) => {
    if (index === added) return emptyBlockRow(block, method);
    const row = spelledOut(rows[index > added ? index - 1 : index]);
    const element = rowElement(row, method, columns, settings);
    const isInBlock = method.instructions[row.at].block === spot.block;
    const isCode = row.kind === "code";
    const isSelected =
      spot.instruction === null
        ? row.kind === "block" && isInBlock
        : isCode && row.at === spot.instruction;
    element.classList.toggle("in-block", isInBlock);
    element.classList.toggle("on-line", isCode && onLine.has(row.at));
    element.classList.toggle("target", isCode && row.at === target?.instruction);
    if (isSelected) element.ariaCurrent = "true";
    return element;
  });

  if (hasMoved) scroller.reveal(selected, isNew);
}

/** A block without instructions belongs where it leads, or else at the end. @param {Spot} spot @param {Method} method */
function rowOf({ block, instruction }, { rows, blocks }) {
  if (instruction !== null) return rows.indexOf(instruction);
  const index = rows.findIndex((row) => spelledOut(row).at === blocks[block].entry);
  return index < 0 ? rows.length : index;
}

/** @param {Method["rows"][number]} row @returns {ListingRow} */
function spelledOut(row) {
  return typeof row === "number" ? { kind: "code", at: row } : row;
}

/** @param {Method} method @param {import("page/listing-rows.js").Column[]} columns */
function showTitles(method, columns) {
  const offsetWidth = (method.instructions.at(-1)?.offset ?? 0).toString(16).length;
  const widths = columns.map(({ width }) => `${width + 1.5}ch`).join(" ");
  listing.style.setProperty("--figures", widths);
  const primary = columns.find(({ isPrimary }) => isPrimary)?.width ?? 0;
  listing.style.setProperty("--primary", `${primary + 1.5}ch`);
  listing.style.setProperty("--notes", method.instructions.some(({ note }) => note) ? null : "0fr");
  listing.style.setProperty("--offset", `${offsetWidth + 1}ch`);
  setChildren(
    byId("listing-titles"),
    ...columns.map(({ title, isPrimary }) =>
      html(
        "span",
        {
          class: isPrimary ? "figure primary" : "figure",
          title: typeof title === "string" ? title : null,
        },
        title,
      ),
    ),
    html("span"),
    html("span"),
    html("span", {}, "machine code"),
    html("span", { class: "note" }, method.hasIr && "IR"),
  );
}
