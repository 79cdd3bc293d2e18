// Which part of a drawing is in view, and the gestures that change it.

import { clamp, whileHeld } from "page/dom.js";

const LARGEST_SCALE = 2.5;
/** Below this, the text of blocks is hard to read. */
const READABLE_SCALE = 0.7;
const MARGIN = 28;
/** A pointer that moves less than this many pixels has clicked. */
const CLICK_SLACK = 4;

export class Camera {
  /** The point of the drawing that is in the middle of the view. */
  #x = 0;
  #y = 0;
  scale = 1;
  #size = { width: 0, height: 0 };
  #world = { width: 1, height: 1 };
  #element;
  #onMove;

  /** @param {HTMLElement} element @param {() => void} onMove */
  constructor(element, onMove) {
    this.#element = element;
    this.#onMove = onMove;
    element.addEventListener("wheel", (wheel) => this.#roll(wheel), { passive: false });
    element.addEventListener("pointerdown", (down) => this.#drag(down));
    new ResizeObserver(() => {
      this.#measure();
      onMove();
    }).observe(element);
  }

  /** In the drawing's coordinates. @returns {Box} */
  get view() {
    const [width, height] = [this.#size.width / this.scale, this.#size.height / this.scale];
    return { x: this.#x - width / 2, y: this.#y - height / 2, width, height };
  }

  /** @param {{width: number, height: number}} world */
  setWorld(world) {
    this.#world = world;
    this.#measure();
  }

  /** @param {number} x @param {number} y */
  moveTo(x, y) {
    this.#x = clamp(x, 0, this.#world.width);
    this.#y = clamp(y, 0, this.#world.height);
    this.#onMove();
  }

  /** By pixels of the screen. @param {number} dx @param {number} dy */
  pan(dx, dy) {
    this.moveTo(this.#x + dx / this.scale, this.#y + dy / this.scale);
  }

  /** Holds still the point that is `dx` and `dy` pixels from the middle. @param {number} factor */
  zoom(factor, dx = 0, dy = 0) {
    const before = this.scale;
    this.scale = clamp(before * factor, Math.min(0.2, this.#fitting(this.#world)), LARGEST_SCALE);
    const shift = 1 / before - 1 / this.scale;
    this.moveTo(this.#x + dx * shift, this.#y + dy * shift);
  }

  fit() {
    this.scale = this.#fitting(this.#world);
    this.#centre({ ...this.#world, x: 0, y: 0 });
  }

  /**
   * Shows the first of `choices` that fits at a readable size, or else the last.
   * @param {Box[]} choices
   */
  frame(choices) {
    const fitting = choices.find((box) => this.#fitting(box) >= READABLE_SCALE);
    this.scale = fitting ? this.#fitting(fitting) : READABLE_SCALE;
    const { x, y, width, height } = fitting ?? choices[choices.length - 1];
    // Space beyond the drawing's ends is better spent on more of the drawing.
    const within = (/** @type {number} */ at, /** @type {"width" | "height"} */ side) => {
      const half = Math.min(this.view[side] / 2 - MARGIN / this.scale, this.#world[side] / 2);
      return clamp(at, half, this.#world[side] - half);
    };
    this.moveTo(within(x + width / 2, "width"), within(y + height / 2, "height"));
  }

  /** Moves only if `box` is not wholly in view. @param {Box} box */
  reveal(box) {
    const { x, y, width, height } = this.view;
    const fitsAcross = box.x >= x && box.x + box.width <= x + width;
    const fitsDown = box.y >= y && box.y + box.height <= y + height;
    this.moveTo(
      fitsAcross ? this.#x : box.x + box.width / 2,
      fitsDown ? this.#y : box.y + box.height / 2,
    );
  }

  /** @param {Box} box */
  #centre({ x, y, width, height }) {
    this.moveTo(x + width / 2, y + height / 2);
  }

  /** @param {{width: number, height: number}} box */
  #fitting({ width, height }) {
    const room = (/** @type {number} */ length) => Math.max(length - 2 * MARGIN, MARGIN);
    return Math.min(1, room(this.#size.width) / width, room(this.#size.height) / height);
  }

  #measure() {
    this.#size = { width: this.#element.clientWidth, height: this.#element.clientHeight };
  }

  /** A pinch on a touchpad arrives as a wheel with Ctrl. @param {WheelEvent} wheel */
  #roll(wheel) {
    wheel.preventDefault();
    if (!wheel.ctrlKey && !wheel.metaKey) return this.pan(wheel.deltaX, wheel.deltaY);
    const { x, y, width, height } = this.#element.getBoundingClientRect();
    const factor = Math.exp(-clamp(wheel.deltaY, -25, 25) / 100);
    this.zoom(factor, wheel.clientX - x - width / 2, wheel.clientY - y - height / 2);
  }

  /** @param {PointerEvent} down */
  #drag(down) {
    let last = down;
    whileHeld(down, (now) => {
      const [dx, dy] = [last.clientX - now.clientX, last.clientY - now.clientY];
      if (last === down && Math.hypot(dx, dy) < CLICK_SLACK) return;
      // With the pointer captured, letting go over a block is no click on it.
      this.#element.setPointerCapture(down.pointerId);
      this.pan(dx, dy);
      last = now;
    });
  }
}
