// A method's code in address order.

import { go, state } from "page/address.js";
import { byId, html, numberAt, setChildren } from "page/dom.js";
import { codeOfLine } from "page/lines.js";
import { columnsOf, rowElement } from "page/listing-rows.js";
import { methodAt } from "page/model.js";
import { Scroller } from "page/scroller.js";

const listing = byId("listing");
const scroller = new Scroller(listing, 20);

/** @type {{method?: Method, spot?: Spot}} */
let shown = {};

export function setUpListing() {
  listing.addEventListener("click", (click) => {
    const isLink = /** @type {Element} */ (click.target).closest("a");
    // Drawing the rows again would drop text that was just marked for copying.
    if (!state.spot || isLink || getSelection()?.isCollapsed === false) return;
    const [block, instruction] = [numberAt(click, "block"), numberAt(click, "instruction")];
    if ((block ?? instruction) !== undefined) go({ method: state.spot.method, block, instruction });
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
  scroller.show(rows.length, (index) => {
    const row = spelledOut(rows[index]);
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

  if (!hasMoved) return;
  const at = spot.instruction ?? method.blocks[spot.block].entry;
  const index = rows.findIndex(
    (row) => (spot.instruction === null ? spelledOut(row).at : row) === at,
  );
  if (index >= 0 || isNew) scroller.reveal(Math.max(index, 0), isNew);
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
  listing.style.setProperty("--offset", `${offsetWidth + 1}ch`);
  setChildren(
    byId("listing-titles"),
    ...columns.map(({ title, isPrimary }) =>
      html("span", { class: isPrimary ? "figure primary" : "figure" }, title),
    ),
    html("span"),
    html("span"),
    html("span", {}, "machine code"),
    html("span", {}, method.hasIr && "IR"),
  );
}
