// The lines of edges, as SVG path data.

const CORNER = 7;
const STUB = 8;

/**
 * A sideways step is an S that starts and ends vertically, and a right angle is rounded.
 * @param {Point[]} points
 */
export function routePath(points) {
  const steps = points.slice(1).map(([x, y], index) => {
    const [[fromX, fromY], next] = [points[index], points[index + 2]];
    if (fromX !== x && fromY !== y) {
      const middle = (fromY + y) / 2;
      return `C${fromX} ${middle} ${x} ${middle} ${x} ${y}`;
    }
    const turns = next && (fromY === y ? next[0] === x : next[1] === y);
    if (!turns) return `L${x} ${y}`;
    return `L${towards([x, y], points[index])}Q${x} ${y} ${towards([x, y], next)}`;
  });
  return `M${points[0]}${steps.join("")}`;
}

/** @param {Point} corner @param {Point} end */
function towards([x, y], [endX, endY]) {
  const step = (/** @type {number} */ length) =>
    Math.sign(length) * Math.min(CORNER, Math.abs(length) / 2);
  return [x + step(endX - x), y + step(endY - y)];
}

/**
 * For an edge without a route: the ends and handles of a bow between two right sides.
 * @param {Box} from @param {Box} to @returns {Point[]}
 */
export function bow(from, to) {
  const [start, end] = [sideOf(from), to.x + to.width];
  const outside = Math.max(start[0], end) + 70;
  return [start, [outside, start[1]], [outside, to.y + 8], [end, to.y + 8]];
}

/** @param {Point[]} points As `bow` gives them. */
export function bowPath([start, ...rest]) {
  return `M${start}C${rest.join(" ")}`;
}

/**
 * The short mark of a block that can enter a slow path, where that edge starts.
 * @param {Box} from @param {Point[]} [route]
 */
export function stubPath(from, route) {
  return route ? `M${route[0]}v${STUB}` : `M${sideOf(from)}h${STUB}`;
}

/** @param {Box} box @returns {Point} */
function sideOf({ x, y, width, height }) {
  return [x + width, y + height - 7];
}

/** @param {Point[]} points @returns {Box} */
export function bounds(points) {
  const [xs, ys] = [points.map(([x]) => x), points.map(([, y]) => y)];
  const [x, y] = [Math.min(...xs), Math.min(...ys)];
  return { x, y, width: Math.max(...xs) - x, height: Math.max(...ys) - y };
}

/** @param {Box} one @param {Box} other @param {number} [reach] How near counts as touching. */
export function overlap(one, other, reach = 0) {
  return (
    one.x - reach < other.x + other.width &&
    one.x + one.width + reach > other.x &&
    one.y - reach < other.y + other.height &&
    one.y + one.height + reach > other.y
  );
}
