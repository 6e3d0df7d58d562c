// Vectors of x, y and z, and a little arithmetic. No function changes its arguments.

/** @typedef {number[]} Vector */

export const TAU = 2 * Math.PI;
export const UP = [0, 1, 0];

/** @param {number} value @param {number} least @param {number} most */
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/** @param {number} degrees */
export const radians = (degrees) => (degrees * Math.PI) / 180;

/** What is left after the nearest whole number of periods. @param {number} value @param {number} period */
export const remainder = (value, period) => value - period * Math.round(value / period);

/** A remainder that is never negative. @param {number} value @param {number} period */
export const modulo = (value, period) => value - period * Math.floor(value / period);

/** The share of a gap that closes in this time. @param {number} seconds @param {number} lag */
export const eased = (seconds, lag) => -Math.expm1(-seconds / lag);

/** `a` plus some times `b`. @param {Vector} a @param {Vector} b */
export const add = (a, b, times = 1) => [a[0] + b[0] * times, a[1] + b[1] * times, a[2] + b[2] * times];

/** @param {Vector} a @param {Vector} b */
export const subtract = (a, b) => add(a, b, -1);

/** @param {Vector} a @param {number} times */
export const scaled = (a, times) => [a[0] * times, a[1] * times, a[2] * times];

/** @param {Vector} a @param {Vector} b */
export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

/** @param {Vector} a */
export const norm = (a) => Math.sqrt(dot(a, a));

/** @param {Vector} a */
export const unit = (a) => scaled(a, 1 / Math.max(norm(a), 1e-9));

/** @param {Vector} a @param {Vector} b */
export const distance = (a, b) => norm(subtract(a, b));

/** The distance as seen from above. @param {Vector} a @param {Vector} b */
export const levelDistance = (a, b) => Math.sqrt((a[0] - b[0]) ** 2 + (a[2] - b[2]) ** 2);

/** @param {number} heading */
export const forward = (heading) => [Math.sin(heading), 0, Math.cos(heading)];

/** @param {Vector} ahead */
export const rightward = (ahead) => unit([-ahead[2], 0, ahead[0]]);

/** @param {Vector} ahead */
export const headingOf = (ahead) => Math.atan2(ahead[0], ahead[2]);

/** @param {{x: number, y: number, z: number}} agent */
export const placeOf = (agent) => [agent.x, agent.y, agent.z];

/**
 * The item that costs least, if any has a finite cost.
 * @template T
 * @param {Iterable<T>} items
 * @param {(item: T) => number} cost
 */
export function least(items, cost) {
  let best;
  let lowest = Infinity;
  for (const item of items) {
    const each = cost(item);
    if (each < lowest) [best, lowest] = [item, each];
  }
  return best;
}
