// A client's copy of what a game shows it, which it gathers from events.
/** @import { GameEvent, Position } from "./messages.js" */

const CHAT_LINES = 100;

/**
 * @typedef {object} Item A line on the screen, a marker or a route. A place is [x, y, z], or [x, z] on the ground.
 * @property {string} [text]
 * @property {number[]} [at]
 * @property {number} [agent]
 * @property {number[][]} [route]
 * @property {string} [color] Such as "#ffcc00".
 */

/** @typedef {{key: string, label: string, command: string, role: string}} GameKey A key that sends a command. */
/** @typedef {{player: number | null, name: string | null, text: string}} ChatLine The server's own has no player. */

/** The items, keys and rules that are in force, and the latest chat. Draw all their text as plain text. */
export class GameState {
  /** @type {Map<string, Item>} In the order of the keys. A changed item is a new object, in a new map. */
  shown = new Map();
  /** @type {Map<number, Position>} Where the agents with markers were, a moment ago. */
  marked = new Map();
  /** @type {GameKey[]} */
  keys = [];
  /** @type {number | null} The metres within which players see each other, if there is a limit. */
  sight = null;
  teleports = true;
  /** @type {ChatLine[]} */
  chat = [];

  /** Forgets all that a server sends afresh after a welcome. */
  reset() {
    Object.assign(this, new GameState(), { chat: this.chat });
  }

  /** @param {GameEvent} event */
  follow({ name, data }) {
    if (name === "show") {
      const { key, ...item } = data;
      this.shown = new Map([...new Map(this.shown).set(key, item)].sort(([a], [b]) => (a < b ? -1 : 1)));
    } else if (name === "hide") {
      this.shown = new Map([...this.shown].filter(([key]) => key !== data.key));
    } else if (name === "marked") {
      this.marked = new Map(data.agents.map((/** @type {number[]} */ [id, ...place]) => [id, place]));
    } else if (name === "keys") {
      this.keys = data.keys;
    } else if (name === "rules") {
      this.sight = data.sight;
      this.teleports = data.teleports;
    } else if (name === "chat") {
      if (this.chat.push(data) > CHAT_LINES) this.chat.shift();
    }
  }
}
