// A list that makes only the rows in view, so that its length costs nothing.

import { clamp, html } from "page/dom.js";

const SPARE_ROWS = 8;

export class Scroller {
  #viewport;
  #rowHeight;
  #rows = html("div", { class: "rows" });
  #count = 0;
  /** @type {(index: number) => HTMLElement} */
  #makeRow = () => html("div");
  /** @type {Map<number, HTMLElement>} */
  #made = new Map();

  /** @param {HTMLElement} viewport @param {number} rowHeight In pixels. */
  constructor(viewport, rowHeight) {
    this.#viewport = viewport;
    this.#rowHeight = rowHeight;
    viewport.append(this.#rows);
    viewport.addEventListener("scroll", () => this.#fill());
    new ResizeObserver(() => this.#fill()).observe(viewport);
  }

  /** @param {number} count @param {(index: number) => HTMLElement} makeRow */
  show(count, makeRow) {
    this.#count = count;
    this.#makeRow = makeRow;
    this.#rows.style.height = `${count * this.#rowHeight}px`;
    this.#rows.replaceChildren();
    this.#made.clear();
    this.#fill();
  }

  /** Follows a near row, and centres a far one. @param {number} index */
  reveal(index, centre = false) {
    const room = this.#viewport.clientHeight - this.#rows.offsetTop - this.#rowHeight;
    const margin = Math.min(2 * this.#rowHeight, room / 2);
    const [top, now] = [index * this.#rowHeight, this.#viewport.scrollTop];
    const nearest = clamp(now, top - room + margin, top - margin);
    const isFar = centre || Math.abs(nearest - now) > 4 * this.#rowHeight;
    this.#viewport.scrollTop = isFar ? top - room / 2 : nearest;
    this.#fill();
  }

  #fill() {
    const { scrollTop, clientHeight } = this.#viewport;
    const first = Math.max(0, Math.floor(scrollTop / this.#rowHeight) - SPARE_ROWS);
    const end = Math.min(this.#count, (scrollTop + clientHeight) / this.#rowHeight + SPARE_ROWS);
    for (const [index, row] of this.#made) {
      if (index >= first && index < end) continue;
      row.remove();
      this.#made.delete(index);
    }
    // Rows stay in order in the document, for selecting text and for screen readers.
    let previous;
    for (let index = first; index < end; index++) {
      let row = this.#made.get(index);
      if (!row) {
        row = this.#makeRow(index);
        row.style.top = `${index * this.#rowHeight}px`;
        row.style.height = `${this.#rowHeight}px`;
        this.#made.set(index, row);
        if (previous) previous.after(row);
        else this.#rows.prepend(row);
      }
      previous = row;
    }
  }
}
