// Sorts the items that a game shows into lines, markers and routes, as clients/play/items.py does.

/** @import { Agent, Item, TypeInfo } from "../lanelife.js" */
/** @import { MapIndex } from "./map_index.js" */
/** @import { Vector } from "./vectors.js" */
import { UP, add, eased, levelDistance, placeOf, subtract } from "./vectors.js";

export const COLOR = "#ffd23c"; // of a marker or a route that names none
const UNSEEN_HEIGHT = 1.6; // m, of an agent that is too far away to be sent
const UNSEEN_SECONDS = 0.3; // in which such an agent's marker catches up with a new place
const DRAPE_SPACING = 8; // m between the heights of a route that has none
const MOST_DRAPED = 20_000;

/** A marker, with the place that it points at. @typedef {{pos: Vector, label: string, color: string, isOnGround: boolean}} Pin */

/** Whether its text goes on the screen. A marker's text is its label instead. @param {Item} item */
export const isLine = (item) => Boolean(item.text) && !item.at && !item.agent;

/** A place in the world. One that has no height is on the ground. @param {number[]} at @param {MapIndex} map */
export const placed = (at, map) => (at.length === 3 ? at : [at[0], map.ground([at[0], 0, at[1]]), at[1]]);

/** A route's points. One that has no heights is laid on the ground. @param {number[][]} route @param {MapIndex} map */
export function routeOf(route, map) {
  const points = route.map((at) => placed(at, map));
  if (route[0].length === 3 || !map.isHilly) return points;
  const lengths = points.slice(1).map((end, index) => levelDistance(points[index], end));
  const spacing = Math.max(DRAPE_SPACING, lengths.reduce((a, b) => a + b, 0) / MOST_DRAPED);
  const between = lengths.flatMap((length, index) =>
    Array.from({ length: Math.ceil(length / spacing) }, (_, step) => {
      const [x, , z] = add(
        points[index],
        subtract(points[index + 1], points[index]),
        (step * spacing) / length,
      );
      return placed([x, z], map);
    }),
  );
  return [...between, ...points.slice(-1)];
}

/** Finds each frame's markers. One over an agent that is not in the stream follows the server's word. */
export class Pins {
  /** By agent. @type {Map<number, Vector>} */
  #tops = new Map();

  /**
   * @param {Item[]} items @param {readonly Agent[]} agents @param {TypeInfo[]} types
   * @param {Map<number, Vector>} marked The places that the server last gave.
   * @param {MapIndex} map @param {number} seconds
   * @returns {Pin[]}
   */
  find(items, agents, types, marked, map, seconds) {
    const [last, wanted] = [this.#tops, new Set(items.flatMap((item) => item.agent || []))];
    this.#tops = new Map();
    for (const agent of wanted.size ? agents : []) {
      if (agent.left === Infinity && wanted.delete(agent.id)) {
        this.#tops.set(agent.id, add(placeOf(agent), UP, types[agent.type].height));
      }
    }
    for (const id of wanted) {
      const foot = marked.get(id);
      if (!foot) continue;
      const goal = add(foot, UP, UNSEEN_HEIGHT);
      const was = last.get(id) ?? goal;
      this.#tops.set(id, add(was, subtract(goal, was), eased(seconds, UNSEEN_SECONDS)));
    }
    return items.flatMap(({ at, agent, text, color }) => {
      const pos = at ? placed(at, map) : this.#tops.get(agent ?? 0);
      return pos ? [{ pos, label: text ?? "", color: color ?? COLOR, isOnGround: Boolean(at) }] : [];
    });
  }
}
