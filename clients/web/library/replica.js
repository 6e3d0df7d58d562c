// A client's copy of the world near it. It is fed messages, and has no socket.
import { Agents } from "./agents.js";
import { Chunk, MarkKind, lightOf } from "./chunks.js";
import { TickClock, monotonic } from "./clock.js";
import { GameState } from "./game.js";
/** @import { Signal } from "./chunks.js" */
/** @import { Catalog, Message, Welcome } from "./messages.js" */

/**
 * @typedef {object} Sky The clock and the weather that all of a world's clients share.
 * @property {number} start_hour The hour at tick 0.
 * @property {number | null} day_seconds How long a day takes, if the clock runs.
 * @property {number} rain From 0 to 1.
 * @property {number} fog From 0 to 1.
 */

/** @type {Sky} */
const STILL_SKY = { start_hour: 12, day_seconds: null, rain: 0, fog: 0 };
const HOURS_PER_DAY = 24;
const SNAPSHOT = 1;
// A server allows a body the greater of a sprint and a multiple of its type's `max`.
const [SPRINT, OVER_TYPE, USUAL_BODY_SPEED, SPEED_MARGIN] = [10, 2, 70, 0.8];

/** The agents, map and players that a server has sent. `now` is in seconds, on the clock that it is fed by. */
export class Replica {
  /** @type {Welcome | null} */
  welcome = null;
  /** @type {Catalog} A new object whenever it changes. */
  catalog = { classes: [], types: [] };
  /** @type {Map<string, Chunk>} By "COLUMN_ROW". A changed chunk is a new object. */
  chunks = new Map();
  /** Rises whenever `chunks` changes. */
  mapRevision = 0;
  /** @type {Map<number, string>} The players' names. */
  players = new Map();
  game = new GameState();
  sky = STILL_SKY;
  /** The last snapshot's. */
  tick = 0;
  /** The last snapshot's, and 0 until the first after a welcome. */
  sequence = 0;
  /** Simulated seconds per real second; 0 while paused. */
  pace = 1;
  #agents = new Agents();
  #clock = new TickClock();
  /** @type {Signal[]} */
  #signals = [];
  #signalsRevision = 0;

  /**
   * Applies one frame of the subprotocol `lanelife.v1.json`, and returns its message, or null for an unknown one.
   * @param {string | ArrayBuffer} frame
   * @param {number} now
   * @returns {Message | null}
   */
  feed(frame, now) {
    if (typeof frame === "string") return this.#follow(JSON.parse(frame));
    const data = new DataView(frame);
    if (!data.byteLength || data.getUint8(0) !== SNAPSHOT) return null;
    const header = this.#agents.apply(data, this.#clock, now);
    Object.assign(this, header);
    return { type: "snapshot", ...header };
  }

  /** The fractional tick that `agents(now)` shows. */
  tickAt(now = monotonic()) {
    return this.#clock.tick(now);
  }

  /** The time of day that `agents(now)` shows, from 0 up to 24. */
  hour(now = monotonic()) {
    const { start_hour, day_seconds } = this.sky;
    const days = day_seconds ? this.tickAt(now) / this.#agents.tickRate / day_seconds : 0;
    return (start_hour + days * HOURS_PER_DAY) % HOURS_PER_DAY;
  }

  /**
   * The agents to draw: corrections are blended in, and those that have left are fading out.
   * Each call updates the same array and the same objects, and allocates nothing for them.
   */
  agents(now = monotonic()) {
    return this.#agents.drawn(this.tickAt(now), now);
  }

  /**
   * One of `agents()`, as the last call left it.
   * @param {number} id
   */
  agent(id) {
    return this.#agents.find(id);
  }

  /**
   * Copies of the agents exactly as their tracks say, with no blending or fading.
   * @param {number} tick
   */
  agentsAt(tick) {
    return this.#agents.exact(tick);
  }

  /**
   * The traffic lights of all the chunks, each with the `Light` that it shows. The array is reused.
   * @returns {readonly Signal[]}
   */
  signals(now = monotonic()) {
    if (this.#signalsRevision !== this.mapRevision) {
      this.#signalsRevision = this.mapRevision;
      this.#signals = [...this.chunks.values()].flatMap(({ marks, corner: [x, z] }) =>
        marks
          .filter((mark) => mark.kind === MarkKind.LIGHT)
          .map((mark) => ({ ...mark, x: mark.x + x, z: mark.z + z, light: 0 })),
      );
    }
    const tick = this.tickAt(now);
    for (const signal of this.#signals) signal.light = lightOf(signal, tick);
    return this.#signals;
  }

  /**
   * The speed that a body of this type should keep under, so that the server never corrects it.
   * @param {number} type An index into the catalog's types.
   */
  topSpeed(type) {
    const { components, agent_class } = this.catalog.types[type];
    const given = components.ambientRole?.max;
    const fastest =
      typeof given === "number" ? given : this.catalog.classes[agent_class].motion === "walk" ? 0 : Infinity;
    const limit = this.welcome?.body_speed || USUAL_BODY_SPEED;
    return SPEED_MARGIN * Math.min(limit, Math.max(SPRINT, OVER_TYPE * fastest));
  }

  /** @param {any} message */
  #follow(message) {
    switch (message?.type) {
      case "welcome":
        this.welcome = message;
        this.tick = message.tick;
        this.sequence = 0;
        this.#agents.tickRate = message.tick_rate;
        this.chunks.clear();
        this.players.clear();
        this.game.reset();
        this.sky = STILL_SKY;
        this.mapRevision++;
        break;
      case "catalog":
        this.catalog = { classes: message.classes, types: message.types };
        this.#agents.setTypes(this.catalog.types.map((type) => type.agent_class));
        break;
      case "roster":
        for (const [player, name] of message.joined) this.players.set(player, name);
        for (const player of message.left) this.players.delete(player);
        break;
      case "event":
        if (message.name === "sky") this.sky = /** @type {Sky} */ (message.data);
        else this.game.follow(message);
        break;
      case "chunk":
        this.chunks.set(message.key.join("_"), new Chunk(message));
        this.mapRevision++;
        break;
      case "drop_chunks":
        for (const key of message.keys) this.chunks.delete(key.join("_"));
        this.mapRevision++;
        break;
      case "reply":
      case "refused":
      case "rejoin":
        break;
      default:
        return null;
    }
    return message;
  }
}
