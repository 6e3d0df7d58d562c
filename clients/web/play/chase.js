// Keeps a camera behind an agent, as clients/play/chase.py does.

/** @import { Agent, TypeInfo } from "../lanelife.js" */
/** @import { Camera } from "./camera.js" */
import { TAU, UP, add, eased, placeOf, radians, remainder, scaled, subtract } from "./vectors.js";

const TURN_SECONDS = 0.45;
export const GLIDE_SECONDS = 0.25;
const TILT = radians(15);
const LENGTHS = 1.8;
const GAP = 6;

/** It starts by gliding from where the camera was. */
export class Chase {
  #glide;
  #heading;

  /** @param {Camera} camera @param {Agent} agent @param {TypeInfo} type */
  constructor(camera, agent, type) {
    this.#glide = subtract(camera.target, placeOf(agent));
    camera.mode = "follow";
    camera.tilt = TILT;
    camera.distance = Math.max(type.length, type.width, type.height) * LENGTHS + GAP;
    camera.heading = this.#heading = course(agent);
  }

  /** @param {Camera} camera @param {Agent} agent @param {TypeInfo} type @param {number} seconds */
  move(camera, agent, type, seconds) {
    this.#glide = scaled(this.#glide, 1 - eased(seconds, GLIDE_SECONDS));
    camera.target = add(add(placeOf(agent), UP, type.height), this.#glide);
    if (agent.speed || agent.owner) {
      // Only the change in heading is passed on, so a view that the player has dragged round stays so.
      const turn = remainder(course(agent) - this.#heading, TAU) * eased(seconds, TURN_SECONDS);
      this.#heading += turn;
      camera.heading += turn;
    }
  }
}

/** The way that it is going. A player who reverses still looks ahead. @param {Agent} agent */
const course = (agent) => agent.heading + (agent.speed < 0 && !agent.owner ? Math.PI : 0);
