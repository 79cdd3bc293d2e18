// Makes elements. Strings only ever become text or attribute values, never markup.

/** @typedef {Node | string | null | undefined | false} Child */
/** @typedef {Record<string, string | number | null | undefined>} Attributes */

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} [attributes] @param {...Child} children
 */
export function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} [attributes] @param {...Child} children
 */
export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {Element} element @param {...Child} children */
export function setChildren(element, ...children) {
  element.replaceChildren();
  filled(element, {}, children);
}

/**
 * @template {Element} Filled
 * @param {Filled} element @param {Attributes} attributes @param {Child[]} children
 */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== null && value !== undefined) element.setAttribute(name, String(value));
  }
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * The number in `data-NAME` of the nearest element around an event's target that has one.
 * @param {Event} event @param {string} name
 */
export function numberAt(event, name) {
  const holder = /** @type {Element} */ (event.target).closest(`[data-${name}]`);
  return holder ? Number(holder.getAttribute(`data-${name}`)) : undefined;
}

/**
 * Calls `move` for as long as the pointer of `down` is held.
 * @param {PointerEvent} down @param {(event: PointerEvent) => void} move
 */
export function whileHeld(down, move) {
  if (down.button !== 0) return;
  const held = new AbortController();
  const options = { signal: held.signal };
  addEventListener("pointermove", (now) => now.pointerId === down.pointerId && move(now), options);
  addEventListener("pointerup", () => held.abort(), options);
  addEventListener("pointercancel", () => held.abort(), options);
}

/** @param {number} value @param {number} least @param {number} most */
export function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}
