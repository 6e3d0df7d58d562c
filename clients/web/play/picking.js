// Finds the agent, lane or junction under a click, as clients/play/picking.py does.

/** @import { Agent, Strip, TypeInfo } from "../lanelife.js" */
/** @import { Frustum } from "./camera.js" */
/** @import { MapIndex } from "./map_index.js" */
/** @import { Vector } from "./vectors.js" */
import { Show, StripKind } from "../lanelife.js";
import { nearestOn } from "./chunk_geometry.js";
import {
  UP,
  add,
  distance,
  dot,
  forward,
  least,
  norm,
  placeOf,
  rightward,
  scaled,
  subtract,
} from "./vectors.js";

const SLACK_POINTS = 5;

/** An agent's id, or a lane, which stands for its junction if it crosses one. @typedef {{agent?: number, strip?: Strip}} Selection */

/**
 * @param {Frustum} frustum @param {Vector} ray @param {readonly Agent[]} agents @param {TypeInfo[]} types @param {MapIndex} map
 * @returns {Selection | null}
 */
export function pick(frustum, ray, agents, types, map) {
  const agent = least(agents, (each) =>
    each.show & Show.HIDDEN ? Infinity : depthOf(frustum, ray, each, types[each.type]),
  );
  if (agent) return { agent: agent.id };
  const strip = stripOn(frustum, ray, map);
  return strip ? { strip } : null;
}

/** Where a ray enters an agent's box. @param {Frustum} frustum @param {Vector} ray @param {Agent} agent @param {TypeInfo} type */
function depthOf(frustum, ray, agent, { length, width, height }) {
  const offset = subtract(add(placeOf(agent), UP, height / 2), frustum.eye);
  const ahead = forward(agent.heading);
  let [enters, leaves] = [-Infinity, Infinity];
  [ahead, rightward(ahead), UP].forEach((axis, index) => {
    const half = [length, width, height][index] / 2 + norm(offset) * frustum.point * SLACK_POINTS;
    const crossings = [-half, half].map((side) => (dot(axis, offset) + side) / dot(axis, ray));
    enters = Math.max(enters, Math.min(...crossings));
    leaves = Math.min(leaves, Math.max(...crossings));
  });
  return enters <= leaves && enters > 0 ? enters : Infinity;
}

/** @param {Frustum} frustum @param {Vector} ray @param {MapIndex} map */
function stripOn(frustum, ray, map) {
  const segments = map.geometries.flatMap((each) =>
    passesOver(frustum.eye, ray, each.box) ? each.segments : [],
  );
  return least(segments, (segment) => {
    const { kind, tunnel, width } = segment.strip;
    if (tunnel || (kind !== StripKind.ROAD && kind !== StripKind.RAIL)) return Infinity;
    let foot = scaled(add(segment.start, segment.end), 0.5);
    let [depth, landing] = [0, foot];
    // On a slope, the height depends on where the ray lands.
    for (let step = 0; step < 3; step++) {
      depth = (foot[1] - frustum.eye[1]) / ray[1];
      landing = add(frustum.eye, ray, depth);
      foot = nearestOn(segment, landing);
    }
    const miss = distance(foot, landing) - width / 2;
    // A bridge comes before the road under it.
    return depth > 0 && miss < depth * frustum.point * SLACK_POINTS
      ? miss - Math.round(foot[1]) * 1e4
      : Infinity;
  })?.strip;
}

/** Whether a ray's line crosses a box, seen from above. @param {Vector} eye @param {Vector} ray @param {Vector[]} box */
function passesOver(eye, ray, box) {
  const sides = box.flatMap(([x]) => box.map(([, , z]) => (x - eye[0]) * ray[2] - (z - eye[2]) * ray[0]));
  return Math.min(...sides) <= 0 && Math.max(...sides) >= 0;
}
