// Reads snapshots, and works out the agents' poses between them.
import { ProtocolError } from "./messages.js";
/** @import { TickClock } from "./clock.js" */

/** The bits of `Agent.show`. Both indicators are hazard lights, and a hidden agent is in a tunnel. */
export const Show = Object.freeze({ HIDDEN: 1, BRAKING: 2, LEFT: 4, RIGHT: 8, PLAYER: 16 });
/** The values of `Agent.state`. */
export const State = Object.freeze({ MOVE: 0, WAIT: 1, DWELL: 2, IDLE: 3 });
/** The values of `Agent.footing`: traffic, a prop, parked by a player, or lent to a client's physics. */
export const Footing = Object.freeze({ TRAFFIC: 0, PROP: 1, PARKED: 2, LENT: 3 });

const FADE_SECONDS = 0.6;
const BLEND_SECONDS = 0.3;
const BODY_BLEND_SECONDS = 0.5; // a player's moves are harder to foresee
const MAX_BLEND_METRES = 8; // a larger correction is a teleport
const TURN = 2 * Math.PI;
const BYTES = { header: 24, leave: 2, enter: 28, track: 26, look: 3, count: 4, extra: 8 };
const UNIT = {
  place: 0.01,
  angle: TURN / 65536,
  speed: 0.01,
  accel: 1 / 16,
  curvature: 1 / 32768,
  pace: 1 / 256,
};
const EXTRA = { beacon: 1, footing: 2, line: 3 };
const [SHOW_MASK, STATE_SHIFT, STATE_MASK, TICK_MASK] = [31, 5, 3, 0xffff];

/** Where something is, and how it moves there. */
class Pose {
  /** With `y` and `z`, the centre of the footprint. */
  x = 0;
  y = 0;
  z = 0;
  heading = 0;
  /** Nose up is positive. A walker who has fallen has ±π/2. */
  pitch = 0;
  speed = 0;
  /** In rad/m, positive to the left. */
  curvature = 0;
  /** Metres since it entered, for wheels and strides. */
  odometer = 0;
}

/** A car, a walker or any other agent. It is one object from its arrival until it has faded out. */
export class Agent extends Pose {
  /** The same for every client, and never reused. */
  id = 0;
  /** An index into the catalog's types. */
  type = 0;
  /** An index into the catalog's classes. */
  agentClass = 0;
  /** 0xRRGGBB. */
  color = 0;
  /** The lead's id on every car of a train, else 0. */
  consist = 0;
  /** The player whose body this is, or 0. */
  owner = 0;
  /** 0 to 1, as it fades in and out. */
  alpha = 0;
  /** One of `State`. */
  state = 0;
  /** Bits of `Show`. */
  show = 0;
  /** Flashing lights and a siren. */
  beacon = false;
  /** One of `Footing`. */
  footing = 0;
  /** The number that a bus, tram or train shows, if it is on a line. */
  line = "";
  /** When it entered. */
  entered = 0;
  /** When it left, and Infinity until then. */
  left = Infinity;
  /** True once it has faded out, and is no longer listed. */
  gone = false;
  /** @type {any} Yours, such as the mesh that draws it. */
  userData = null;
}

/** What the server last said of an agent's motion, and how far the agent is drawn from that. */
class Track extends Pose {
  tick = 0;
  accel = 0;
  look = 0;
  isPlaced = false;
  corrected = 0; // when the errors were as they are below
  errorX = 0;
  errorY = 0;
  errorZ = 0;
  errorHeading = 0;

  /** @param {Agent} agent */
  constructor(agent) {
    super();
    this.agent = agent;
  }

  /**
   * @param {DataView} data
   * @param {number} at
   * @param {number} tick The snapshot's.
   */
  read(data, at, tick) {
    this.tick = tick - ((tick - data.getUint16(at + 2, true)) & TICK_MASK);
    this.x = data.getInt32(at + 4, true) * UNIT.place;
    this.y = data.getInt32(at + 8, true) * UNIT.place;
    this.z = data.getInt32(at + 12, true) * UNIT.place;
    this.heading = data.getInt16(at + 16, true) * UNIT.angle;
    this.pitch = data.getInt16(at + 18, true) * UNIT.angle;
    this.speed = data.getInt16(at + 20, true) * UNIT.speed;
    this.curvature = data.getInt16(at + 22, true) * UNIT.curvature;
    this.accel = data.getInt8(at + 24) * UNIT.accel;
    this.look = data.getUint8(at + 25);
  }

  /**
   * Puts an agent where the track has it: on an arc, at a steady acceleration, or where it came to a stop.
   * @param {Agent} agent
   * @param {number} tick
   * @param {number} tickRate
   */
  extrapolate(agent, tick, tickRate) {
    const { speed, accel } = this;
    const seconds = Math.min((tick - this.tick) / tickRate, speed * accel < 0 ? -speed / accel : Infinity);
    const distance = (speed + (accel * seconds) / 2) * seconds;
    const halfTurn = (this.curvature * distance) / 2;
    const chord = distance * (1 - halfTurn * halfTurn * (1 / 6 - (halfTurn * halfTurn) / 120));
    const bearing = this.heading + halfTurn;
    agent.x = this.x + chord * Math.sin(bearing);
    agent.y = this.y + distance * this.pitch;
    agent.z = this.z + chord * Math.cos(bearing);
    agent.heading = bearing + halfTurn;
    agent.speed = speed + accel * seconds;
    agent.odometer = this.odometer + distance;
    agent.pitch = this.pitch;
    agent.curvature = this.curvature;
    agent.show = this.look & SHOW_MASK;
    agent.state = (this.look >> STATE_SHIFT) & STATE_MASK;
  }

  /**
   * Adds what is left of the last correction.
   * @param {Agent} agent
   * @param {number} now
   */
  blend(agent, now) {
    const seconds = this.agent.owner ? BODY_BLEND_SECONDS : BLEND_SECONDS;
    const share = Math.min(1 - (now - this.corrected) / seconds, 1);
    if (share <= 0) return;
    agent.x += this.errorX * share;
    agent.y += this.errorY * share;
    agent.z += this.errorZ * share;
    agent.heading += this.errorHeading * share;
  }
}

/** The agents that a client has been sent. It fades arrivals and removals, and blends corrections in. */
export class Agents {
  tickRate = 1;
  /** @type {(Track | undefined)[]} */
  #byHandle = [];
  /** @type {Map<number, Track>} With those that are fading out. */
  #byId = new Map();
  /** @type {Track[]} */
  #tracks = [];
  /** @type {Agent[]} */
  #drawn = [];
  /** @type {number[]} */
  #classOfType = [0];
  #before = new Agent();
  #after = new Agent();

  /** @param {number[]} classOfType */
  setTypes(classOfType) {
    this.#classOfType = classOfType.length ? classOfType : [0];
    for (const { agent } of this.#tracks) this.#classify(agent);
  }

  /** @param {number} id */
  find(id) {
    return this.#byId.get(id)?.agent;
  }

  /**
   * Applies a snapshot, and returns its header. One that is cut short changes nothing.
   * @param {DataView} data
   * @param {TickClock} clock
   * @param {number} now
   */
  apply(data, clock, now) {
    const { enters, tracks, looks, count, extras, end } = findSections(data);
    const [tick, pace] = [readInt64(data, 16), data.getUint16(2, true) * UNIT.pace];
    clock.observe(tick, pace * this.tickRate, now);
    this.#dropFaded(now);
    if (data.getUint8(1)) this.#byHandle.forEach((_, handle) => this.#leave(handle, now));
    for (let at = BYTES.header; at < enters; at += BYTES.leave) this.#leave(data.getUint16(at, true), now);
    for (let at = enters; at < tracks; at += BYTES.enter) this.#enter(data, at, now);
    const drawnTick = clock.tick(now);
    for (let at = tracks; at < looks; at += BYTES.track) this.#retrack(data, at, tick, drawnTick, now);
    for (let at = looks; at < count; at += BYTES.look) {
      const track = this.#byHandle[data.getUint16(at, true)];
      if (track) track.look = data.getUint8(at + 2);
    }
    for (let at = extras; at < end; at += BYTES.extra) {
      const agent = this.#byHandle[data.getUint16(at, true)]?.agent;
      if (agent) setExtra(agent, data.getUint16(at + 2, true), data.getUint32(at + 4, true));
    }
    return { tick, pace, sequence: data.getUint32(12, true) };
  }

  /**
   * @param {number} tick
   * @param {number} now
   * @returns {readonly Agent[]}
   */
  drawn(tick, now) {
    this.#dropFaded(now);
    const [tracks, drawn] = [this.#tracks, this.#drawn];
    for (let index = 0; index < tracks.length; index++) {
      const track = tracks[index];
      const agent = (drawn[index] = track.agent);
      track.extrapolate(agent, tick, this.tickRate);
      track.blend(agent, now);
      const arrived = (Math.min(now, agent.left) - agent.entered) / FADE_SECONDS;
      const remaining = 1 - (now - agent.left) / FADE_SECONDS;
      agent.alpha = Math.max(Math.min(arrived, 1), 0) * Math.min(remaining, 1);
    }
    drawn.length = tracks.length;
    return drawn;
  }

  /** @param {number} tick */
  exact(tick) {
    const live = this.#tracks.filter(({ agent }) => agent.left === Infinity);
    return live.map((track) => {
      const agent = Object.assign(new Agent(), track.agent, { alpha: 1 });
      track.extrapolate(agent, tick, this.tickRate);
      return /** @type {Agent} */ (agent);
    });
  }

  /** @param {number} now */
  #dropFaded(now) {
    const tracks = this.#tracks;
    let kept = 0;
    for (let index = 0; index < tracks.length; index++) {
      const { agent } = tracks[index];
      if (agent.left > now - FADE_SECONDS) {
        tracks[kept++] = tracks[index];
      } else {
        agent.gone = true;
        this.#byId.delete(agent.id);
      }
    }
    tracks.length = kept;
  }

  /**
   * @param {number} handle
   * @param {number} now
   */
  #leave(handle, now) {
    const track = this.#byHandle[handle];
    if (track) track.agent.left = now;
    this.#byHandle[handle] = undefined;
  }

  /**
   * @param {DataView} data
   * @param {number} at
   * @param {number} now
   */
  #enter(data, at, now) {
    const [handle, id] = [data.getUint16(at, true), readInt64(data, at + 8)];
    let track = this.#byId.get(id); // one that comes straight back, as after a reconnection, carries on as it was
    if (!track) {
      track = new Track(new Agent());
      track.agent.entered = now;
      this.#byId.set(id, track);
      this.#tracks.push(track);
    }
    this.#byHandle[handle] = track;
    const { agent } = track;
    agent.id = id;
    agent.type = data.getUint16(at + 2, true);
    agent.color = data.getUint32(at + 4, true);
    agent.consist = readInt64(data, at + 16);
    agent.owner = data.getInt32(at + 24, true);
    agent.left = Infinity;
    for (const kind of EXTRA_KINDS) setExtra(agent, kind, 0);
    this.#classify(agent);
  }

  /** @param {Agent} agent One that is fading out may be of a type that a new catalog has dropped. */
  #classify(agent) {
    agent.type = Math.min(agent.type, this.#classOfType.length - 1);
    agent.agentClass = this.#classOfType[agent.type];
  }

  /**
   * @param {DataView} data
   * @param {number} at
   * @param {number} tick
   * @param {number} drawnTick
   * @param {number} now
   */
  #retrack(data, at, tick, drawnTick, now) {
    const [track, before, after] = [this.#byHandle[data.getUint16(at, true)], this.#before, this.#after];
    if (!track) return;
    track.extrapolate(before, drawnTick, this.tickRate);
    track.blend(before, now);
    track.read(data, at, tick);
    track.extrapolate(after, drawnTick, this.tickRate);
    const [east, south, turn] = [before.x - after.x, before.z - after.z, before.heading - after.heading];
    const share = track.isPlaced && east * east + south * south < MAX_BLEND_METRES ** 2 ? 1 : 0;
    track.errorX = east * share;
    track.errorY = (before.y - after.y) * share;
    track.errorZ = south * share;
    track.errorHeading = (turn - TURN * Math.round(turn / TURN)) * share;
    track.odometer += before.odometer - after.odometer;
    track.corrected = now;
    track.isPlaced = true;
  }
}

const EXTRA_KINDS = Object.values(EXTRA);

/**
 * @param {Agent} agent
 * @param {number} kind
 * @param {number} value
 */
function setExtra(agent, kind, value) {
  if (kind === EXTRA.beacon) agent.beacon = value !== 0;
  if (kind === EXTRA.footing) agent.footing = value;
  if (kind === EXTRA.line) agent.line = value ? agent.line + textOf(value) : "";
}

/** The UTF-8 in a word's bytes. @param {number} word */
function textOf(word) {
  const bytes = [0, 8, 16, 24].map((shift) => (word >>> shift) & 0xff);
  return new TextDecoder().decode(Uint8Array.from(bytes.filter(Boolean)));
}

/**
 * Where each kind of record starts in a snapshot.
 * @param {DataView} data
 */
function findSections(data) {
  const size = data.byteLength;
  if (size < BYTES.header) throw new ProtocolError(`a snapshot of ${size} bytes is shorter than its header`);
  const enters = BYTES.header + data.getUint16(4, true) * BYTES.leave;
  const tracks = enters + data.getUint16(6, true) * BYTES.enter;
  const looks = tracks + data.getUint16(8, true) * BYTES.track;
  const count = looks + data.getUint16(10, true) * BYTES.look;
  const extras = count + BYTES.count;
  const end = extras <= size ? extras + data.getUint32(count, true) * BYTES.extra : count;
  if (end > size) throw new ProtocolError(`a snapshot of ${size} bytes is shorter than its counts say`);
  return { enters, tracks, looks, count, extras, end };
}

/**
 * @param {DataView} data
 * @param {number} at
 */
function readInt64(data, at) {
  return data.getInt32(at + 4, true) * 2 ** 32 + data.getUint32(at, true);
}
