// Puts a car back on the road, as clients/play/towing.py does. It glides, since a jump would be speeding.

/** @import { Agent, TypeInfo } from "../lanelife.js" */
/** @import { Car } from "./car.js" */
/** @import { MapIndex } from "./map_index.js" */
/** @import { Vector } from "./vectors.js" */
import { StripKind } from "../lanelife.js";
import { pointsAlong } from "./chunk_geometry.js";
import { SAME_LEVEL, overlap } from "./obstacles.js";
import { TAU, add, distance, dot, forward, headingOf, remainder, subtract } from "./vectors.js";

export const REACH = 300; // m
const SPACING = 3; // m between the places that are tried
const ROOM = 2; // m to leave ahead and behind
const TURNING_COST = 2; // m for facing the other way
const CLIMBING_COST = 3; // m for each m up or down
const MOST_TRIED = 200;

/** A place in a lane, and the way that the lane runs there. @typedef {{pos: Vector, heading: number}} Tow */

/** Moves a car this far towards a tow's place, and returns whether it is there. @param {Tow} tow @param {Car} car @param {number} metres */
export function pull(tow, car, metres) {
  const share = Math.min(1, metres / Math.max(distance(car.pos, tow.pos), 1e-9));
  const turn = remainder(tow.heading - car.heading, TAU);
  car.stopAt(add(car.pos, subtract(tow.pos, car.pos), share), car.heading + turn * share);
  return share === 1;
}

/**
 * The nearest place on a road with room for a car, outside junctions.
 * @param {Car} car @param {readonly Agent[]} others @param {TypeInfo[]} types @param {MapIndex} map
 * @returns {Tow | undefined}
 */
export function findTow(car, others, types, map) {
  const size = { length: car.type.length + 2 * ROOM, width: car.type.width };
  const places = map.segmentsNear(car.pos, REACH).flatMap((segment) => {
    if (segment.strip.kind !== StripKind.ROAD || segment.isConnector) return [];
    return pointsAlong(segment, SPACING).map((pos) => {
      const [x, y, z] = subtract(pos, car.pos);
      const away = Math.hypot(x, y * CLIMBING_COST, z);
      const cost = away - (dot(segment.ahead, forward(car.heading)) * TURNING_COST) / 2;
      return { pos, heading: headingOf(segment.ahead), away, cost };
    });
  });
  /** @param {Tow} tow @param {Agent} other */
  const blocks = ({ pos, heading }, other) =>
    Math.abs(other.y - pos[1]) < SAME_LEVEL &&
    overlap(pos, heading, size, other, types[other.type]).depth > 0;
  return places
    .sort((a, b) => a.cost - b.cost)
    .slice(0, MOST_TRIED)
    .find((place) => place.away < REACH && !others.some((other) => blocks(place, other)));
}
