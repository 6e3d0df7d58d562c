// Places markers on the screen and on the minimap, as clients/play/placement.py does.

/** @import { Frustum } from "./camera.js" */
/** @import { Vector } from "./vectors.js" */

/**
 * A world point on a screen of this size, at least `margin` from its sides and its ends.
 * @param {Frustum} frustum @param {Vector} point @param {number[]} size @param {number[]} margin
 */
export function onScreen(frustum, point, size, margin) {
  const [x, y, depth] = frustum.toClip(point);
  const half = size.map((side) => side / 2);
  // Not divided by a negative depth, which would mirror what is behind the camera.
  const offset = [x, -y].map((at, axis) => (at * half[axis]) / Math.max(depth, 1e-6));
  const room = half.map((side, axis) => Math.max(side - margin[axis], 1));
  return within(offset, half, room, depth <= 0);
}

/**
 * A world point on a square map that is `metres` across, with `facing` upward.
 * @param {Vector} point @param {Vector} centre @param {number} facing @param {number} metres @param {number} side @param {number} margin
 */
export function onMinimap(point, centre, facing, metres, side, margin) {
  const [x, z] = [point[0] - centre[0], point[2] - centre[2]].map((at) => (at * side) / metres);
  const [sin, cos, room] = [Math.sin(facing), Math.cos(facing), side / 2 - margin];
  return within([z * sin - x * cos, -x * sin - z * cos], [side / 2, side / 2], [room, room], false);
}

/**
 * A spot, with x right and y down; whether it went to the edge; and a unit vector towards it from the middle.
 * @param {number[]} offset @param {number[]} middle @param {number[]} room @param {boolean} isBehind
 */
function within([x, y], middle, room, isBehind) {
  if (!x && !y) y = 1e-9;
  const overshoot = Math.max(Math.abs(x) / room[0], Math.abs(y) / room[1]);
  const isOutside = overshoot > 1 || isBehind;
  const [shrink, length] = [isOutside ? overshoot : 1, Math.hypot(x, y)];
  return {
    spot: [middle[0] + x / shrink, middle[1] + y / shrink],
    isOutside,
    towards: [x / length, y / length],
  };
}
