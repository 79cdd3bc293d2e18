// Which part of a drawing is in view, and the gestures that change it.

import { clamp } from "page/dom.js";

const LARGEST_SCALE = 2.5;
/** Below this, the text of blocks is hard to read. */
const READABLE_SCALE = 0.7;
/** Below this, the signs of neighbouring blocks crowd each other out. */
const SIGN_SCALE = 0.15;
const MARGIN = 20;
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
  /** Where each pointer that is held down was last seen. @type {Map<number, PointerEvent>} */
  #held = new Map();

  /** @param {HTMLElement} element @param {() => void} onMove */
  constructor(element, onMove) {
    this.#element = element;
    this.#onMove = onMove;
    element.addEventListener("wheel", (wheel) => this.#roll(wheel), { passive: false });
    element.addEventListener("pointerdown", (down) => {
      if (down.button === 0) this.#held.set(down.pointerId, down);
    });
    addEventListener("pointermove", (move) => this.#drag(move));
    addEventListener("pointerup", ({ pointerId }) => this.#held.delete(pointerId));
    addEventListener("pointercancel", ({ pointerId }) => this.#held.delete(pointerId));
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

  /** The point of the drawing under a pointer. @param {MouseEvent} event @returns {Point} */
  pointAt({ clientX, clientY }) {
    const [dx, dy] = this.#fromMiddle(clientX, clientY);
    return [this.#x + dx / this.scale, this.#y + dy / this.scale];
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
    this.centre({ ...this.#world, x: 0, y: 0 });
  }

  /**
   * Shows the first of `choices` that fits at a readable size, or else the last.
   * @param {Box[]} choices @param {Box} [wanted] Is shown instead if its signs can be read.
   */
  frame(choices, wanted) {
    const fitting =
      wanted && this.#fitting(wanted) >= SIGN_SCALE
        ? wanted
        : choices.find((box) => this.#fitting(box) >= READABLE_SCALE);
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
  centre({ x, y, width, height }) {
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
    const factor = Math.exp(-clamp(wheel.deltaY, -25, 25) / 100);
    this.zoom(factor, ...this.#fromMiddle(wheel.clientX, wheel.clientY));
  }

  /** One pointer pans. With two, the other holds its point still and this one zooms. @param {PointerEvent} now */
  #drag(now) {
    const last = this.#held.get(now.pointerId);
    if (!last || (last.type === "pointerdown" && distance(last, now) < CLICK_SLACK)) return;
    // With the pointer captured, letting go over a block is no click on it.
    this.#element.setPointerCapture(now.pointerId);
    this.#held.set(now.pointerId, now);
    const other = [...this.#held.values()].find((held) => held !== now);
    if (!other) return this.pan(last.clientX - now.clientX, last.clientY - now.clientY);
    const factor = Math.max(distance(now, other), 1) / Math.max(distance(last, other), 1);
    this.zoom(factor, ...this.#fromMiddle(other.clientX, other.clientY));
  }

  /** @param {number} clientX @param {number} clientY @returns {Point} */
  #fromMiddle(clientX, clientY) {
    const { x, y, width, height } = this.#element.getBoundingClientRect();
    return [clientX - x - width / 2, clientY - y - height / 2];
  }
}

/** @param {PointerEvent} one @param {PointerEvent} other */
function distance(one, other) {
  return Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY);
}
