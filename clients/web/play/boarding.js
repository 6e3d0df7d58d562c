// Finds the vehicle that a player on foot gets into, and where they get out, as clients/play/boarding.py does.

/** @import { Agent, TypeInfo } from "../lanelife.js" */
/** @import { MapIndex } from "./map_index.js" */
/** @import { Vector } from "./vectors.js" */
import { Footing } from "../lanelife.js";
import { SAME_LEVEL, walled } from "./obstacles.js";
import { add, dot, forward, least, placeOf, subtract } from "./vectors.js";

const REACH = 10; // m from a vehicle's side
export const STANDING = 0.3; // m/s
const DOOR_GAP = 0.8; // m between a vehicle and the walker who gets out of it
const TRANSIT_ROLES = ["bus", "rail"];

/** Whether an agent takes passengers. A player rides in those, and drives any other. @param {Agent} agent @param {TypeInfo[]} types */
export const isTransit = (agent, types) =>
  (TRANSIT_ROLES.includes(types[agent.type].role) || agent.line !== "") && agent.footing === Footing.TRAFFIC;

/**
 * The nearest car, or standing bus, tram or train, that is within reach and is nobody's.
 * @param {Vector} pos @param {readonly Agent[]} agents @param {TypeInfo[]} types
 */
export function nearestVehicle(pos, agents, types) {
  return least(agents, (agent) => {
    const [{ role, length, width }, offset] = [types[agent.type], subtract(pos, placeOf(agent))];
    const isCar = role === "car" && (agent.footing === Footing.TRAFFIC || agent.footing === Footing.PARKED);
    const takesPassengers = isTransit(agent, types) && Math.abs(agent.speed) < STANDING;
    const isFree = Math.abs(offset[1]) < SAME_LEVEL && agent.left === Infinity && !agent.owner;
    const beyond = (/** @type {number} */ turn, /** @type {number} */ size) =>
      Math.max(Math.abs(dot(offset, forward(agent.heading + turn))) - size / 2, 0);
    const gap = Math.hypot(beyond(0, length), beyond(Math.PI / 2, width));
    return isFree && (isCar || takesPassengers) && gap < REACH ? gap : Infinity;
  });
}

/**
 * The place beside a vehicle at its kerb, or on its other side if there is a wall or a drop.
 * @param {Vector} pos @param {number} heading @param {number} width @param {string} drivingSide @param {MapIndex} map
 */
export function doorPlace(pos, heading, width, drivingSide, map) {
  const kerb = forward(heading + (drivingSide === "left" ? Math.PI : -Math.PI) / 2);
  const [near, far] = [1, -1].map((side) => add(pos, kerb, side * (width / 2 + DOOR_GAP)));
  return walled(map, [near])[0] && !walled(map, [far])[0] ? far : near;
}
