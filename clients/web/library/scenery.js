// Keeps an engine's scene in step with the map near the client, as glTF.
import { CHUNK_SIZE } from "./chunks.js";
import { monotonic } from "./clock.js";
/** @import { Chunk } from "./chunks.js" */
/** @import { Client } from "./client.js" */

const DOWNLOADS_AT_ONCE = 2;
const OVERHANG = 25; // m past its centre lines and outlines that a chunk's scenery may reach
const SWEEP_SECONDS = 1;
const RESEND_SECONDS = 10; // after a welcome, for the server to send the chunks that are on show already

/**
 * @template T
 * @typedef {object} SceneryHooks
 * @property {(glb: ArrayBuffer, name: string) => T | Promise<T>} load Puts a square in the scene. Its nodes are in place.
 * @property {(loaded: T, name: string) => void} unload Takes out what `load` gave: it is out of reach, or replaced.
 * @property {(error: unknown, name: string) => void} [failed] By default it goes to the console.
 * @property {string} [folder] Where the server has the models.
 */

/**
 * Downloads each square of the map as it comes within the client's `mapReach`, and again when it is edited.
 * @template T
 */
export class Scenery {
  /** @type {Map<string, T>} What `load` gave, by "COLUMN_ROW". */
  loaded = new Map();
  /** @type {Map<string, string | null>} The entity tags of the squares that have been downloaded. */
  #tags = new Map();
  /** @type {Map<string, string[]>} The squares that each chunk reaches into. */
  #squares = new Map();
  /** @type {Set<string>} In the order that the server sent them, which is nearest first. */
  #stale = new Set();
  /** @type {Set<string>} */
  #loading = new Set();
  /** @type {Set<string>} Downloads to try again. */
  #broken = new Set();
  #welcomed = -Infinity;
  #client;
  #hooks;
  /** @type {(() => void)[]} */
  #stops;

  /**
   * @param {Client} client
   * @param {SceneryHooks<T>} hooks
   */
  constructor(client, hooks) {
    this.#client = client;
    this.#hooks = hooks;
    const timer = setInterval(
      () => (client.isOpen ? this.#sweep() : clearInterval(timer)),
      SWEEP_SECONDS * 1000,
    );
    this.#stops = [
      client.on("chunk", (chunk) => this.#take(chunk)),
      client.on("welcome", () => (this.#welcomed = monotonic())),
      () => clearInterval(timer),
    ];
    for (const chunk of client.chunks.values()) this.#take(chunk);
  }

  /** How many squares are still to be loaded. */
  get pending() {
    return this.#stale.size + this.#loading.size + this.#broken.size;
  }

  /** Stops, and unloads every square. */
  close() {
    for (const stop of this.#stops.splice(0)) stop();
    this.#squares.clear();
    this.#keepOnly(new Set());
  }

  /** @param {Chunk} chunk */
  #take(chunk) {
    const [before, reached] = [this.#squares.get(chunk.name), squaresOf(chunk, 0)];
    this.#squares.set(chunk.name, reached);
    // A square's model is made from all the chunks around it, whether or not they have been sent.
    const changed = before
      ? [...before, ...squaresOf(chunk, OVERHANG)].filter((name) => this.#tags.has(name))
      : [];
    const missing = reached.filter((name) => !this.#tags.has(name) && !this.#loading.has(name));
    for (const name of [chunk.name, ...missing, ...changed]) this.#stale.add(name);
    this.#startDownloads();
  }

  #sweep() {
    if (this.#client.link !== "connected") return;
    for (const name of this.#broken) this.#stale.add(name);
    this.#broken.clear();
    if (monotonic() - this.#welcomed > RESEND_SECONDS) {
      for (const name of this.#squares.keys()) if (!this.#client.chunks.has(name)) this.#squares.delete(name);
      this.#keepOnly(new Set([...this.#squares.values()].flat()));
    }
    this.#startDownloads();
  }

  /** @param {Set<string>} wanted */
  #keepOnly(wanted) {
    for (const names of [this.#stale, this.#broken, this.#tags]) {
      for (const name of names.keys()) if (!wanted.has(name)) names.delete(name);
    }
    for (const name of this.loaded.keys()) if (!wanted.has(name)) this.#unload(name);
  }

  #startDownloads() {
    for (const name of this.#stale) {
      if (this.#loading.size >= DOWNLOADS_AT_ONCE || this.#client.link !== "connected") return;
      if (this.#loading.has(name)) continue;
      this.#stale.delete(name);
      this.#loading.add(name);
      this.#refresh(name)
        .catch((error) => (this.#hooks.failed ?? console.error)(error, name))
        .finally(() => {
          this.#loading.delete(name);
          this.#startDownloads();
        });
    }
  }

  /** @param {string} name */
  async #refresh(name) {
    let tag, glb;
    try {
      const response = await this.#client.fetch(`${this.#hooks.folder ?? "chunks"}/${name}.glb`);
      [tag, glb] = [response.headers.get("etag"), await response.arrayBuffer()];
    } catch (error) {
      const status = /** @type {Error} */ (error).cause;
      if (status === 404) return this.#unload(name); // an edit has emptied it
      if (typeof status === "number" && status < 500) throw error;
      return void (this.#isActive && this.#broken.add(name));
    }
    if (!this.#isActive || (tag && tag === this.#tags.get(name))) return;
    this.#tags.set(name, tag);
    const loaded = await this.#hooks.load(glb, name);
    this.#unload(name);
    this.loaded.set(name, loaded);
    if (!this.#isActive) this.#unload(name);
  }

  get #isActive() {
    return this.#stops.length > 0 && this.#client.isOpen;
  }

  /** @param {string} name */
  #unload(name) {
    const loaded = /** @type {T} */ (this.loaded.get(name));
    if (this.loaded.delete(name)) this.#hooks.unload(loaded, name);
  }
}

/**
 * The names of the squares that a chunk reaches into. On a map with heights, only one with a chunk has ground.
 * @param {Chunk} chunk
 * @param {number} margin
 */
function squaresOf({ key, name, points, outlines, ground }, margin) {
  if (ground.length && !margin) return [name];
  const [low, high] = [
    [0, 0],
    [CHUNK_SIZE, CHUNK_SIZE],
  ];
  for (const [values, stride] of /** @type {const} */ ([
    [points, 3],
    [outlines, 2],
  ])) {
    for (let at = 0; at < values.length; at += stride) {
      for (let axis = 0; axis < 2; axis++) {
        low[axis] = Math.min(low[axis], values[at + axis * (stride - 1)]);
        high[axis] = Math.max(high[axis], values[at + axis * (stride - 1)]);
      }
    }
  }
  const names = [];
  for (let row = Math.floor((low[1] - margin) / CHUNK_SIZE); row * CHUNK_SIZE < high[1] + margin; row++) {
    for (
      let column = Math.floor((low[0] - margin) / CHUNK_SIZE);
      column * CHUNK_SIZE < high[0] + margin;
      column++
    ) {
      names.push(`${key[0] + column}_${key[1] + row}`);
    }
  }
  return names;
}
