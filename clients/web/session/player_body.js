// Gets the player into and out of a car or a walker, which the server has to confirm.

/** @import { Agent } from "../lanelife.js" */
/** @import { Pedals } from "../play/car.js" */
/** @import { Tow } from "../play/towing.js" */
/** @import { Vector } from "../play/vectors.js" */
/** @import { Session } from "./session.js" */
import { Footing, Show, StripKind } from "../lanelife.js";
import { Car } from "../play/car.js";
import { nearestOn } from "../play/chunk_geometry.js";
import { handlingOf } from "../play/handling.js";
import { REACH, findTow, pull } from "../play/towing.js";
import { add, distance, forward, headingOf, least, placeOf } from "../play/vectors.js";

const TAKE_REACH = 130; // m within which to ask for an agent or a body; a server allows 150, and looks later
const NEARBY = 60; // m within which an agent may be in the way
const TOW_SPEED = 40; // m/s
const DOOR_GAP = 0.8; // m between a car and the walker who gets out of it

export class PlayerBody {
  /** @type {Car | null} */
  car = null;
  agent = 0; // its id
  #session;
  #isAsking = false;
  #left = 0; // the body that was given up, until the server confirms it
  /** @type {Tow | undefined} */
  #tow;

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
    session.client.on("body.corrected", ({ pos, heading }) => {
      this.#tow = undefined;
      this.car?.stopAt(pos, heading);
    });
  }

  /** How the player gets about, if they have a body. */
  get role() {
    if (!this.car) return null;
    return this.#session.client.catalog.classes[this.car.type.agent_class]?.motion === "walk"
      ? "walker"
      : "car";
  }

  /** Takes the selected agent or the nearest of this role, or gives up a body of it. @param {"car" | "walker"} role */
  async toggle(role) {
    const { client, selection } = this.#session;
    if (this.#isAsking || client.link !== "connected") return;
    if (client.welcome?.player == null) return this.#session.notify("Spectators cannot drive or walk");
    const selected = selection?.agent !== this.agent && selection?.agent;
    const payload = selected ? { agent: selected } : this.role === role ? { type: null } : this.#choose(role);
    if (!payload) return this.#session.notify(`This world has no ${role}s`);
    this.#isAsking = true;
    this.#left = 0;
    const given = this.agent;
    try {
      if (role === "walker" && this.role === "car") await client.command("observer.release", { park: true });
      const id = await client.command("agent" in payload ? "observer.take" : "observer.body", payload);
      if (id !== given) this.#left = given;
    } catch (error) {
      this.#session.notify(
        `Cannot ${role === "car" ? "drive" : "walk"}: ${/** @type {Error} */ (error).message}`,
      );
    }
    this.#isAsking = false;
  }

  putBackOnTheRoad() {
    const { client, map } = this.#session;
    if (!this.car) return;
    this.#tow = findTow(this.car, this.#others(this.car, REACH), client.catalog.types, map);
    if (!this.#tow) this.#session.notify(`There is no free road within ${REACH} m`);
  }

  /** Drives whatever body the server says is the player's, and writes it into its agent. @param {Pedals} pedals @param {number} seconds @param {number} now */
  update(pedals, seconds, now) {
    const { client, agents, map } = this.#session;
    const player = client.welcome?.player;
    const body = agents.find(
      (each) => each.owner === player && each.left === Infinity && each.id !== this.#left,
    );
    if (!body) {
      this.car = null;
      this.agent = 0;
      return;
    }
    const speedLimit = client.topSpeed(body.type);
    if (!this.car || body.id !== this.agent) {
      const type = client.catalog.types[body.type];
      this.car = new Car(placeOf(body), body.heading, type, handlingOf(type, speedLimit), body.speed);
      this.agent = body.id;
      this.#tow = undefined;
    }
    if (client.link === "connected" && !this.#isAsking) {
      if (!this.#tow)
        this.car.drive(pedals, seconds, this.#others(this.car, NEARBY), client.catalog.types, map);
      else if (pull(this.#tow, this.car, Math.min(TOW_SPEED, speedLimit) * seconds)) this.#tow = undefined;
      client.moveBody(this.car.pos, this.car.heading, this.car.speed, now);
    }
    this.car.overwrite(body);
  }

  /** @param {Car} car @param {number} reach */
  #others({ pos: [x, , z] }, reach) {
    const isNear = (/** @type {Agent} */ each) => (each.x - x) ** 2 + (each.z - z) ** 2 < reach ** 2;
    // A walker is no wall to a car: the server has it leap aside or fall.
    const [{ classes }, drives] = [this.#session.client.catalog, this.role === "car"];
    const givesWay = (/** @type {Agent} */ each) =>
      drives && classes[each.agentClass].motion === "walk" && !each.owner && !each.footing;
    return this.#session.agents.filter(
      (each) => isNear(each) && each.left === Infinity && each.id !== this.agent && !givesWay(each),
    );
  }

  /** The payload that asks for the nearest free agent of a role, or else for a new one. @param {"car" | "walker"} role */
  #choose(role) {
    const { client, agents, camera, here, map } = this.#session;
    const { types } = client.catalog;
    const type = types.find((each) => each.role === role)?.name;
    if (!type) return undefined;
    if (this.car && role === "walker") {
      const { pos, heading } = this.car;
      return {
        type,
        heading,
        pos: add(pos, forward(heading - Math.PI / 2), this.car.type.width / 2 + DOOR_GAP),
      };
    }
    const standpoint = this.car?.pos ?? camera.standpoint;
    const cost = (/** @type {Vector} */ at) =>
      distance(at, standpoint) < TAKE_REACH ? distance(at, here) : Infinity;
    const free = agents.filter(
      (each) =>
        types[each.type].role === role &&
        !(each.show & (Show.PLAYER | Show.HIDDEN)) &&
        (each.footing === Footing.TRAFFIC || each.footing === Footing.PARKED) &&
        each.left === Infinity,
    );
    const nearest = least(free, (each) => cost(placeOf(each)));
    if (nearest) return { agent: nearest.id };
    const roads = map
      .segmentsNear(here, TAKE_REACH)
      .filter(({ strip, isConnector }) => strip.kind === StripKind.ROAD && !strip.tunnel && !isConnector);
    const lane = least(roads, (each) => cost(nearestOn(each, here)));
    return { type, pos: lane ? nearestOn(lane, here) : here, heading: lane ? headingOf(lane.ahead) : 0 };
  }
}
