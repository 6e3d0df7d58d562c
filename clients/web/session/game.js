// The game as this page has it: its items in this frame, and its keys.

/** @import { Item } from "../lanelife.js" */
/** @import { Pin } from "../play/items.js" */
/** @import { Vector } from "../play/vectors.js" */
/** @import { Session } from "./session.js" */
import { COLOR, Pins, routeOf } from "../play/items.js";

const MOST_RESULT = 200; // characters of a command's answer that are shown

export class Game {
  /** @type {Item[]} */
  items = [];
  /** @type {Pin[]} */
  pins = [];
  /** One that has not changed keeps its array of points. @type {{points: Vector[], color: string}[]} */
  routes = [];
  #session;
  #pins = new Pins();
  /** @type {WeakMap<number[][], {points: Vector[], land: unknown}>} */
  #laid = new WeakMap();

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
    session.client.on("rules", ({ sight }) => {
      if (sight && !session.isAdmin) session.notify(`In this game, players see each other within ${sight} m`);
    });
  }

  /** The mods' keys that this client's role may use. */
  get keys() {
    const { client, isAdmin } = this.#session;
    return client.game.keys.filter((each) => isAdmin || each.role === client.welcome?.role);
  }

  /** Calls the commands that have this key, and returns whether there are any. @param {string} key */
  press(key) {
    const commands = this.keys.filter((each) => each.key === key);
    for (const { command } of commands) this.send(command);
    return commands.length > 0;
  }

  /** Sends a command, and shows its refusal, or a result that is text. @param {string} name @param {object} [payload] */
  async send(name, payload) {
    const answer = await this.#session.client.command(name, payload).catch((error) => error.message);
    if (answer && typeof answer === "string")
      this.#session.notify(answer[0].toUpperCase() + answer.slice(1, MOST_RESULT));
  }

  /** @param {number} seconds */
  update(seconds) {
    const { client, agents, map, isAdmin, controller } = this.#session;
    // An admin, or anyone in a replay, sees the screen of the player whom they watch.
    const mayWatch = controller.watched && (isAdmin || client.watch("status", {}, 1)?.replay);
    const theirs = mayWatch && client.watch("shown", { player: controller.watched });
    this.items = theirs ? Object.values(theirs) : [...client.game.shown.values()];
    this.pins = this.#pins.find(this.items, agents, client.catalog.types, client.game.marked, map, seconds);
    this.routes = this.items.flatMap(({ route, color = COLOR }) => {
      if (!route) return [];
      // One with no heights of its own follows the ground as that arrives.
      const land = route[0].length < 3 && map.isHilly && map.geometries;
      let laid = this.#laid.get(route);
      if (!laid || laid.land !== land) this.#laid.set(route, (laid = { points: routeOf(route, map), land }));
      return [{ points: laid.points, color }];
    });
  }
}
