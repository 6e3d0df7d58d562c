// Keeps a camera behind an agent, and on its side of any wall, as clients/play/chase.py does.

/** @import { Agent, TypeInfo } from "../lanelife.js" */
/** @import { Camera } from "./camera.js" */
/** @import { MapIndex } from "./map_index.js" */
import { clearShare } from "./sight.js";
import { TAU, UP, add, eased, placeOf, radians, remainder, scaled, subtract } from "./vectors.js";

const TURN_SECONDS = 0.45;
export const GLIDE_SECONDS = 0.25;
const TILT = radians(15);
const LENGTHS = 1.8;
const GAP = 6;
const CLOSE = 40; // m; from further off it looks over the roofs, and is left there
const [WALL_GAP, LEAST_ROOM] = [0.8, 1.2]; // m
const [DODGE_SECONDS, RETURN_SECONDS] = [0.05, 0.5];

/** It starts by gliding from where the camera was. */
export class Chase {
  #glide;
  #heading;
  #share = 1;
  #descent = 0;

  /** @param {Camera} camera @param {Agent} agent @param {TypeInfo} type */
  constructor(camera, agent, type) {
    this.#glide = subtract(camera.target, placeOf(agent));
    camera.mode = "follow";
    camera.tilt = TILT;
    camera.room = Infinity;
    camera.distance = Math.max(type.length, type.width, type.height) * LENGTHS + GAP;
    camera.heading = this.#heading = course(agent);
  }

  /** @param {Camera} camera @param {Agent} agent @param {TypeInfo} type @param {number} seconds @param {MapIndex} map */
  move(camera, agent, type, seconds, map) {
    this.#glide = scaled(this.#glide, 1 - eased(seconds, GLIDE_SECONDS));
    camera.target = add(add(placeOf(agent), UP, type.height), this.#glide);
    if (agent.speed || agent.owner) {
      // Only the change in heading is passed on, so a view that the player has dragged round stays so.
      const turn = remainder(course(agent) - this.#heading, TAU) * eased(seconds, TURN_SECONDS);
      this.#heading += turn;
      camera.heading += turn;
    }
    // Going down, it rises with the slope, or it would be inside the stairs or the hill.
    const steeper = (Math.max(-agent.pitch, 0) - this.#descent) * eased(seconds, TURN_SECONDS);
    this.#descent += steeper;
    camera.turn(0, steeper);
    const clear = camera.distance < CLOSE ? clearShare(camera, map) : 1;
    const wanted =
      clear === 1 ? 1 : Math.max(clear * camera.distance - WALL_GAP, LEAST_ROOM) / camera.distance;
    this.#share +=
      (wanted - this.#share) * eased(seconds, wanted < this.#share ? DODGE_SECONDS : RETURN_SECONDS);
    camera.room = camera.distance * this.#share;
  }
}

/**
 * The way to look from behind it. A train runs either way, but a car that reverses still faces ahead.
 * @param {Agent} agent
 */
const course = (agent) => agent.heading + (agent.speed < 0 && agent.consist ? Math.PI : 0);
