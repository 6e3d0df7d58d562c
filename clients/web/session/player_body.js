// Gets the player into and out of a car, a walker or a ride, which the server has to confirm.

/** @import { Agent } from "../lanelife.js" */
/** @import { Pedals } from "../play/car.js" */
/** @import { Tow } from "../play/towing.js" */
/** @import { Vector } from "../play/vectors.js" */
/** @import { Session } from "./session.js" */
import { Footing, Show, StripKind } from "../lanelife.js";
import { STANDING, doorPlace, isTransit, nearestVehicle } from "../play/boarding.js";
import { Car } from "../play/car.js";
import { nearestOn } from "../play/chunk_geometry.js";
import { handlingOf } from "../play/handling.js";
import { REACH, findTow, pull } from "../play/towing.js";
import { distance, headingOf, least, placeOf } from "../play/vectors.js";
import { Walker } from "../play/walker.js";

const TAKE_REACH = 130; // m within which to ask for an agent or a body; a server allows 150, and looks later
const NEARBY = 60; // m within which an agent may be in the way
const TOW_SPEED = 40; // m/s

export class PlayerBody {
  /** @type {Car | null} */
  car = null;
  agent = 0; // its id
  /** The vehicle that the player rides in, with no body. @type {Agent | null} */
  ride = null;
  #wantsOff = false;
  #isGettingOff = false;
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
    return this.car && (this.car instanceof Walker ? "walker" : "car");
  }

  /** Where the player's body is, or the vehicle that they ride in. */
  get pos() {
    return this.car?.pos ?? (this.ride && placeOf(this.ride));
  }

  /** The id of that body or vehicle, or 0. */
  get followed() {
    return this.agent || (this.ride?.id ?? 0);
  }

  /** Takes the selected agent or the nearest of this role, or gives up a body of it. A rider gets off. @param {"car" | "walker"} role */
  toggle(role) {
    const [{ client, selection }, car] = [this.#session, this.car];
    if (this.#isAsking || client.link !== "connected") return;
    const selected = selection?.agent !== this.agent && selection?.agent;
    if (client.welcome?.player == null) this.#session.notify("Spectators cannot drive or walk");
    else if (this.ride) this.#askToGetOff(this.ride);
    else if (car && this.role === "car" && role === "walker")
      this.#stepOut(car.pos, car.heading, car.type.width);
    else if (selected) this.#ask({ agent: selected });
    else if (this.role === role) this.#ask({ type: null });
    else if (car) this.#getIn(car);
    else this.#choose(role);
  }

  /** Asks for an agent, a new body or none. A driver who walks first parks. @param {Record<string, unknown>} payload */
  async #ask(payload, parks = false) {
    const [{ client }, given] = [this.#session, this.agent];
    this.#isAsking = true;
    try {
      if (parks) await client.command("observer.release", { park: true });
      const id = await client.command("agent" in payload ? "observer.take" : "observer.body", payload);
      this.#left = id === given ? 0 : given;
    } catch (error) {
      this.#session.notify(`Refused: ${/** @type {Error} */ (error).message}`);
      this.ride = null;
    }
    this.#isAsking = false;
  }

  /** @param {Car} walker */
  #getIn(walker) {
    const { client, agents, notify } = this.#session;
    const vehicle = nearestVehicle(walker.pos, agents, client.catalog.types);
    if (!vehicle) return notify("Walk up to a car, or to a bus, tram or train that stands");
    if (!isTransit(vehicle, client.catalog.types)) return this.#ask({ agent: vehicle.id });
    this.ride = vehicle;
    this.#wantsOff = this.#isGettingOff = false;
    notify(`You are riding${vehicle.line && ` line ${vehicle.line}`}. Walk gets you off`);
    return this.#ask({ type: null });
  }

  /** @param {Agent} ride */
  #askToGetOff(ride) {
    if (this.#wantsOff) this.#getOff(ride);
    else if (Math.abs(ride.speed) >= STANDING)
      this.#session.notify("Getting off at the next halt. Ask again to jump");
    this.#wantsOff = true;
  }

  /** @param {Agent} ride */
  #getOff(ride) {
    if (this.#isAsking || this.#isGettingOff || this.#session.client.link !== "connected") return;
    this.#isGettingOff = true;
    this.#stepOut(placeOf(ride), ride.heading, this.#session.client.catalog.types[ride.type].width);
  }

  /** @param {Vector} from @param {number} heading @param {number} width */
  #stepOut(from, heading, width) {
    const { client, map, notify } = this.#session;
    const type = client.catalog.types.find((each) => each.role === "walker")?.name;
    if (!type) return notify("This world has no walkers");
    const pos = doorPlace(from, heading, width, client.welcome?.driving_side ?? "right", map);
    return this.#ask({ type, pos, heading }, this.role === "car");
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
    const [player, ride] = [client.welcome?.player, this.ride];
    if (ride && (ride.left !== Infinity || (this.#wantsOff && Math.abs(ride.speed) < STANDING)))
      this.#getOff(ride);
    const body = agents.find(
      (each) => each.owner === player && each.left === Infinity && each.id !== this.#left,
    );
    if (!body) {
      this.car = null;
      this.agent = 0;
      client.forgetBody();
      return;
    }
    const speedLimit = client.topSpeed(body.type);
    if (!this.car || body.id !== this.agent) {
      const type = client.catalog.types[body.type];
      const Body = client.catalog.classes[type.agent_class]?.motion === "walk" ? Walker : Car;
      this.ride = null;
      this.car = new Body(placeOf(body), body.heading, type, handlingOf(type, speedLimit), body.speed);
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

  /** Asks for the nearest free agent of a role, or else for a new one. @param {"car" | "walker"} role */
  #choose(role) {
    const { client, agents, camera, here, map } = this.#session;
    const { types } = client.catalog;
    const type = types.find((each) => each.role === role)?.name;
    if (!type) return this.#session.notify(`This world has no ${role}s`);
    const standpoint = camera.standpoint;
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
    if (nearest) return this.#ask({ agent: nearest.id });
    const kind = role === "car" ? StripKind.ROAD : StripKind.PATH;
    const lanes = map
      .segmentsNear(here, TAKE_REACH)
      .filter(({ strip, isConnector }) => strip.kind === kind && !strip.tunnel && !isConnector);
    const lane = least(lanes, (each) => cost(nearestOn(each, here)));
    return this.#ask({
      type,
      pos: lane ? nearestOn(lane, here) : here,
      heading: lane ? headingOf(lane.ahead) : 0,
    });
  }
}
