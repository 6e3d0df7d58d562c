// What a driven body runs into, and which way that pushes it, as clients/play/obstacles.py has it.

/** @import { Agent } from "../lanelife.js" */
/** @import { MapIndex } from "./map_index.js" */
/** @import { Vector } from "./vectors.js" */
import {
  TAU,
  UP,
  add,
  dot,
  forward,
  levelDistance,
  placeOf,
  rightward,
  scaled,
  subtract,
  unit,
} from "./vectors.js";

export const SAME_LEVEL = 2.5; // m
const OUTLINE_SHARE = 0.9; // of the body's size
const OUTLINE_SPACING = 2; // m between the points that feel for walls
const BEND = 0.25; // m that a crest or a dip may take a way from under a body, for each m from its middle
const PROBES = Array.from({ length: 64 }, (_, index) => forward((index * TAU) / 64));

/** @typedef {{length: number, width: number}} Size */

/**
 * How deep a box lies in an agent's, by their separating axes, and the shortest way out. Below zero, they are apart.
 * @param {Vector} pos @param {number} heading @param {Size} size @param {Agent} other @param {Size} otherSize
 */
export function overlap(pos, heading, size, other, otherSize) {
  const aheads = [forward(heading), forward(other.heading)];
  const axes = [...aheads, ...aheads.map(rightward)];
  const extents = [size.length, otherSize.length, size.width, otherSize.width];
  let found = { depth: Infinity, normal: UP };
  for (const axis of axes) {
    const reach = axes.reduce(
      (sum, each, index) => sum + (Math.abs(dot(axis, each)) * extents[index]) / 2,
      0,
    );
    const apart = dot(axis, subtract(pos, placeOf(other)));
    const depth = reach - Math.abs(apart);
    if (depth < found.depth) found = { depth, normal: scaled(axis, apart < 0 ? -1 : 1) };
  }
  return found;
}

/**
 * Points along a body's sides, and the middles of its ends.
 * @param {Vector} pos @param {number} heading @param {Size} size @param {number} pitch
 */
export function outline(pos, heading, size, pitch) {
  const [length, width] = [size.length * OUTLINE_SHARE, size.width * OUTLINE_SHARE];
  const [ahead, left] = [add(forward(heading), UP, Math.tan(pitch)), forward(heading + Math.PI / 2)];
  const gaps = Math.ceil(length / OUTLINE_SPACING);
  const middles = Array.from({ length: gaps + 1 }, (_, index) =>
    add(pos, ahead, (index / gaps - 0.5) * length),
  );
  return [
    ...middles.flatMap((at) => [add(at, left, -width / 2), add(at, left, width / 2)]),
    middles[0],
    middles[gaps],
  ];
}

/**
 * Which of an outline's points are off every way, and in a building, water, the earth or the air.
 * @param {MapIndex} map @param {Vector[]} points
 */
export function walled(map, points) {
  const inShapes = map.obstructed(points);
  const solid = points.filter(
    (at, index) => inShapes[index] || Math.abs(map.ground(at) - at[1]) > SAME_LEVEL,
  );
  if (!solid.length) return inShapes;
  const middle = points.reduce((sum, at) => add(sum, at, 1 / points.length), [0, 0, 0]);
  const slack = solid.map((at) => levelDistance(at, middle) * BEND);
  const onWays = map.onWays(solid, slack);
  return points.map((at) => solid.includes(at) && !onWays[solid.indexOf(at)]);
}

/** The level direction out of the wall that a point is just inside, or zero. @param {MapIndex} map @param {Vector} point */
export function wallNormal(map, point) {
  const around = PROBES.map((probe) => add(point, probe));
  return unit(
    walled(map, around).reduce((sum, isWall, index) => (isWall ? sum : add(sum, PROBES[index])), [0, 0, 0]),
  );
}
