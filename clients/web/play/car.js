// Simulates the body that the player drives, as clients/play/car.py does.

/** @import { Agent, TypeInfo } from "../lanelife.js" */
/** @import { Handling } from "./handling.js" */
/** @import { MapIndex } from "./map_index.js" */
/** @import { Vector } from "./vectors.js" */
import { Show } from "../lanelife.js";
import { SAME_LEVEL, outline, overlap, wallNormal, walled } from "./obstacles.js";
import { add, clamp, dot, eased, forward, headingOf, levelDistance } from "./vectors.js";
import { norm, placeOf, radians, remainder, scaled, subtract } from "./vectors.js";

const COAST = 1.2; // m/s²
const TOP_REVERSE = 7; // m/s
const STEER_SECONDS = 0.14;
const SETTLE_SECONDS = 0.08;
const STEEPEST = 0.6;
const LONGEST_STEP = 1 / 50; // s; a slow frame is cut up, so that nothing is passed through
// Shares of the type's grip and brake. The tyres hold a little more than steering asks, until they are locked.
const [TYRE_GRIP, SKID_GRIP, SKID_STEERING, SKID_BRAKE] = [1.4, 0.55, 2.2, 0.5];
const SCRAPE = 0.2; // m/s lost along an obstacle, for each m/s lost into it
const GLANCING = radians(55); // a hit at less than this turns it
export const SWING_RATE = 3; // rad/s
const CRAWL = 0.02; // m/s
const CLEARANCE = 0.02; // m that it comes away from a wall

/**
 * What the driver asks for. Throttle and steering run from -1 to 1, forward and left.
 * @typedef {{throttle: number, steer: number, handbrake: boolean}} Pedals
 */

/** The player's vehicle, or walker, which slides along other agents and walls. */
export class Car {
  drift = 0; // m/s to the left
  swing = 0; // radians that a glancing hit has yet to turn it by
  curvature = 0;
  pitch = 0;
  odometer = 0;
  braking = false;

  /** @param {Vector} pos @param {number} heading @param {TypeInfo} type @param {Handling} handling */
  constructor(pos, heading, type, handling, speed = 0) {
    this.pos = pos;
    this.heading = heading;
    this.type = type;
    this.handling = handling;
    this.speed = speed; // along the heading
  }

  /**
   * Advances by one frame.
   * @param {Pedals} pedals @param {number} seconds @param {readonly Agent[]} others @param {TypeInfo[]} types @param {MapIndex} map
   */
  drive(pedals, seconds, others, types, map) {
    const reach = (this.type.length + this.type.width) / 2 + this.handling.topSpeed * seconds;
    const near = others.filter((other) => {
      const { length, width } = types[other.type];
      const isLevel = Math.abs(other.y - this.pos[1]) < SAME_LEVEL;
      return isLevel && levelDistance(placeOf(other), this.pos) < reach + (length + width) / 2;
    });
    const touches = (/** @type {Agent} */ other) =>
      overlap(this.pos, this.heading, this.type, other, types[other.type]).depth > 0;
    const isRammed = near.some((other) => other.speed) && near.some(touches);
    const steps = Math.max(1, Math.ceil(seconds / LONGEST_STEP));
    for (let step = 0; step < steps; step++) {
      this.control(pedals, seconds / steps);
      if ((this.speed || this.drift || this.swing || isRammed) && seconds)
        this.#advance(seconds / steps, near, types, map);
    }
  }

  /** @param {Vector} pos @param {number} heading */
  stopAt(pos, heading) {
    this.pos = [...pos];
    this.heading = heading;
    this.speed = this.drift = this.swing = this.curvature = this.pitch = 0;
  }

  /** Writes this pose over the server's copy, which is a round trip old. @param {Agent} agent */
  overwrite(agent) {
    const { heading, pitch, speed, curvature, odometer } = this;
    [agent.x, agent.y, agent.z] = this.pos;
    Object.assign(agent, { heading, pitch, speed, curvature, odometer });
    agent.show = Show.PLAYER | (this.braking ? Show.BRAKING : 0);
  }

  /** @protected @param {Pedals} pedals @param {number} seconds */
  control({ throttle, steer, handbrake }, seconds) {
    const { topSpeed, accel, brake, grip, turnRadius } = this.handling;
    const foot = throttle * this.speed < 0 ? Math.abs(throttle) : 0;
    this.braking = handbrake || foot > 0;
    if (throttle && !this.braking) {
      const top = throttle > 0 ? topSpeed : Math.min(TOP_REVERSE, topSpeed);
      this.speed += throttle * accel * (1 - (this.speed / top) ** 2) * seconds;
    } else {
      this.speed = slowed(
        this.speed,
        Math.max(COAST, brake * Math.max(foot, handbrake ? SKID_BRAKE : 0)) * seconds,
      );
    }
    this.speed = clamp(this.speed, -topSpeed, topSpeed);
    // While it swings, the tyres would steer it back into what it hit.
    if (!this.swing) this.drift = slowed(this.drift, grip * (handbrake ? SKID_GRIP : TYRE_GRIP) * seconds);
    const wanted = steer / Math.max(turnRadius, this.speed ** 2 / grip / (handbrake ? SKID_STEERING : 1));
    this.curvature += (wanted - this.curvature) * eased(seconds, STEER_SECONDS);
  }

  /** @param {number} seconds @param {readonly Agent[]} others @param {TypeInfo[]} types @param {MapIndex} map */
  #advance(seconds, others, types, map) {
    const swing = this.swing;
    this.swing = slowed(swing, SWING_RATE * seconds);
    const course = add(
      scaled(forward(this.heading), this.speed),
      forward(this.heading + Math.PI / 2),
      this.drift,
    );
    /** @type {Move} */
    let move = {
      pos: add(this.pos, course, seconds),
      heading: this.heading + this.curvature * this.speed * seconds + swing - this.swing,
      velocity: course,
    };
    if (others.length) move = this.#pastAgents(move, others, types, seconds);
    const { pos, heading, velocity } = this.#pastWalls(move, map);
    const distance = dot(subtract(pos, this.pos), forward(heading));
    if (velocity !== course) this.swing = swingTo(heading, velocity);
    const height = map.wayHeight(pos) ?? map.ground(pos);
    if (distance) {
      const slope = clamp((height - pos[1]) / distance, -STEEPEST, STEEPEST);
      this.pitch += (Math.atan(slope) - this.pitch) * eased(seconds, SETTLE_SECONDS);
    }
    this.pos = [pos[0], height, pos[2]];
    this.heading = heading;
    this.odometer += distance;
    this.speed = dot(velocity, forward(heading));
    this.drift = dot(velocity, forward(heading + Math.PI / 2));
  }

  /**
   * Takes back as much of a step as went into other agents.
   * What touched already may be left, but one that drives into it pushes it along.
   * @param {Move} move @param {readonly Agent[]} others @param {TypeInfo[]} types @param {number} seconds
   */
  #pastAgents({ pos, heading, velocity }, others, types, seconds) {
    /** @param {Vector} at @param {number} facing */
    const overlaps = (at, facing) =>
      others.map((other) => overlap(at, facing, this.type, other, types[other.type]));
    const allowed = overlaps(this.pos, this.heading).map(({ depth, normal }, index) => {
      const coming = dot(forward(others[index].heading), normal) * others[index].speed;
      return Math.max(depth - Math.max(coming, 0) * seconds, 0);
    });
    // One for each side of a corner, and one to see that it is out.
    for (let attempt = 0; attempt < 3; attempt++) {
      const found = overlaps(pos, heading);
      const excesses = found.map(({ depth }, index) => depth - allowed[index]);
      const excess = Math.max(...excesses);
      if (excess < 1e-6) return { pos, heading, velocity };
      const worst = excesses.indexOf(excess);
      const [{ normal }, other] = [found[worst], others[worst]];
      pos = add(pos, normal, excess);
      velocity = scraped(velocity, normal, Math.min(dot(forward(other.heading), normal) * other.speed, 0));
    }
    return { pos: this.pos, heading, velocity: [0, 0, 0] };
  }

  /** Turns a step into a wall into one along it. @param {Move} move @param {MapIndex} map */
  #pastWalls(move, map) {
    const hit = this.#newHit(move.pos, move.heading, map);
    if (!hit) return move;
    const normal = wallNormal(map, hit);
    const pos = add(move.pos, normal, CLEARANCE - Math.min(dot(subtract(move.pos, this.pos), normal), 0));
    for (const heading of [move.heading, this.heading]) {
      if (!this.#newHit(pos, heading, map))
        return { pos, heading, velocity: scraped(move.velocity, normal, 0) };
    }
    return { pos: this.pos, heading: this.heading, velocity: [0, 0, 0] };
  }

  /**
   * A point of its outline that a move would put in a wall. One that is in already may leave.
   * @param {Vector} pos @param {number} heading @param {MapIndex} map
   */
  #newHit(pos, heading, map) {
    const points = outline(pos, heading, this.type, this.pitch);
    const hits = walled(map, points);
    if (!hits.includes(true)) return undefined;
    const before = walled(map, outline(this.pos, this.heading, this.type, this.pitch));
    return points.find((_, index) => hits[index] && !before[index]);
  }
}

/** @typedef {{pos: Vector, heading: number, velocity: Vector}} Move */

/** The turn that lines a car up with its course after a glancing hit. @param {number} heading @param {Vector} velocity */
function swingTo(heading, velocity) {
  const askew = remainder(headingOf(velocity) - heading, Math.PI);
  return Math.abs(askew) < GLANCING && Math.hypot(velocity[0], velocity[2]) > CRAWL ? askew : 0;
}

/** @param {number} speed @param {number} by */
const slowed = (speed, by) => Math.sign(speed) * Math.max(Math.abs(speed) - by, 0);

/**
 * A velocity after meeting a surface that faces along `normal`, and moves that way at `theirs`.
 * @param {Vector} velocity @param {Vector} normal @param {number} theirs
 */
function scraped(velocity, normal, theirs) {
  const outward = dot(velocity, normal);
  const lost = theirs - outward;
  if (lost <= 0) return velocity;
  const along = add(velocity, normal, -outward);
  const speed = norm(along);
  return add(scaled(normal, theirs), along, speed ? slowed(speed, SCRAPE * lost) / speed : 1);
}
