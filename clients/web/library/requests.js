// Commands and queries that wait for their reply.
import { RefusedError } from "./messages.js";
/** @import { Message, Welcome } from "./messages.js" */

const MOST_IN_FLIGHT = 200; // more could overflow the server's memory of its replies
const MOST_DEPTH = 64;

/**
 * @typedef {object} Pending
 * @property {string} text
 * @property {boolean} isCommand
 * @property {boolean} wasSent
 * @property {(result: any) => void} resolve
 * @property {(error: Error) => void} reject
 */

/** A session's requests. They are sent in order, and again after a reconnection. */
export class Requests {
  /** @type {Map<number, Pending>} */
  #inFlight = new Map();
  /** @type {Map<number, Pending>} */
  #unsent = new Map();
  /** @type {Welcome | null} Null while there is no connection. */
  #welcome = null;
  // From the time, so that ids still rise in a page that resumes its session after a reload.
  #lastId = Date.now() * 1000;
  #session;
  #send;

  /**
   * @param {string} session
   * @param {(text: string) => void} send
   */
  constructor(session, send) {
    this.#session = session;
    this.#send = send;
  }

  /**
   * @param {"command" | "query"} type
   * @param {string} name
   * @param {object} payload
   * @returns {Promise<any>}
   */
  ask(type, name, payload) {
    return new Promise((resolve, reject) => {
      // The server could not tell which request it had failed to read.
      if (typeof name !== "string") throw new RefusedError("expected text @ name");
      const fields = plainValue(payload, "payload");
      if (fields?.constructor !== Object) throw new RefusedError("expected a map @ payload");
      const id = ++this.#lastId;
      const text = JSON.stringify({
        type,
        session: this.#session,
        id,
        name: wellFormed(name),
        payload: fields,
      });
      this.#unsent.set(id, { text, isCommand: type === "command", wasSent: false, resolve, reject });
      this.#flush();
    });
  }

  /** @param {Message} reply */
  answer({ id, result, refusal }) {
    const pending = this.#inFlight.get(id);
    this.#inFlight.delete(id);
    if (refusal == null) pending?.resolve(result);
    else pending?.reject(new RefusedError(refusal));
    this.#flush();
  }

  pause() {
    this.#welcome = null;
  }

  /** @param {Welcome} welcome */
  resume(welcome) {
    this.#welcome = welcome;
    this.#unsent = new Map([...this.#inFlight, ...this.#unsent]);
    this.#inFlight.clear();
    for (const [id, pending] of this.#unsent) {
      if (pending.isCommand && pending.wasSent && !welcome.resumed) {
        this.#unsent.delete(id);
        pending.reject(
          new RefusedError("the session was lost: the command may or may not have been applied"),
        );
      }
    }
    this.#flush();
  }

  /** @param {string} reason */
  refuseAll(reason) {
    for (const waiting of [this.#inFlight, this.#unsent]) {
      for (const pending of waiting.values()) pending.reject(new RefusedError(reason));
      waiting.clear();
    }
  }

  #flush() {
    for (const [id, pending] of this.#unsent) {
      if (!this.#welcome || this.#inFlight.size >= MOST_IN_FLIGHT) return;
      const [size, limit] = [new TextEncoder().encode(pending.text).length, this.#welcome.message_bytes];
      this.#unsent.delete(id);
      if (size > limit) {
        pending.reject(new RefusedError(`the message has ${size} bytes, and the limit is ${limit}`));
      } else {
        pending.wasSent = true;
        this.#inFlight.set(id, pending);
        this.#send(pending.text);
      }
    }
  }
}

/**
 * Text without half a character, such as `slice` leaves of an emoji, which is not valid in a message.
 * @param {string} text
 */
export function wellFormed(text) {
  return text.replace(/\p{Surrogate}/gu, "\ufffd");
}

/**
 * A value as JSON can carry it. Left to itself, `JSON.stringify` turns NaN into null and a typed array into a map.
 * @param {any} value
 * @param {string} path
 * @returns {any}
 */
function plainValue(value, path, depth = 0) {
  if (depth > MOST_DEPTH) throw new RefusedError(`the payload is nested more than ${MOST_DEPTH} deep`);
  if (typeof value === "number" && !Number.isFinite(value))
    throw new RefusedError(`expected a finite number @ ${path}`);
  if (typeof value === "string" || typeof value === "bigint") return wellFormed(String(value));
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof Map) return plainValue(Object.fromEntries(value), path, depth);
  if (value.toJSON) return plainValue(value.toJSON(), path, depth + 1);
  if (value[Symbol.iterator])
    return Array.from(value, (each, at) => plainValue(each, `${path}[${at}]`, depth + 1));
  const entries = Object.entries(value);
  return Object.fromEntries(
    entries.map(([key, each]) => [wellFormed(key), plainValue(each, `${path}.${key}`, depth + 1)]),
  );
}
