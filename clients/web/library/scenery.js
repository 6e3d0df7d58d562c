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
  /** @type {Map<string, Extent>} By chunk. */
  #extents = new Map();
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
    this.#extents.clear();
    this.#keepOnly(new Set());
  }

  /** @param {Chunk} chunk */
  #take(chunk) {
    const [before, extent] = [this.#extents.get(chunk.name), extentOf(chunk)];
    this.#extents.set(chunk.name, extent);
    this.#stale.add(chunk.name);
    // A square's model is made from all the chunks around it, whether or not they have been sent.
    for (const name of this.#tags.keys()) {
      if (before && (touches(before, name) || touches(extent, name))) this.#stale.add(name);
    }
    this.#addMissing(this.#squaresOf(chunk.name, 0));
  }

  #sweep() {
    if (this.#client.link !== "connected") return;
    for (const name of this.#broken) this.#stale.add(name);
    this.#broken.clear();
    const wanted = (/** @type {number} */ slack) =>
      [...this.#extents.keys()].flatMap((name) => this.#squaresOf(name, slack));
    if (monotonic() - this.#welcomed > RESEND_SECONDS) {
      for (const name of this.#extents.keys()) if (!this.#client.chunks.has(name)) this.#extents.delete(name);
      this.#keepOnly(new Set(wanted(CHUNK_SIZE)));
    }
    this.#addMissing(wanted(0));
  }

  /**
   * A chunk's own square, and the others within reach that it reaches into. A lake may cover thousands.
   * @param {string} name
   * @param {number} slack Metres past the reach.
   */
  #squaresOf(name, slack) {
    const { low, high, isFlat } = /** @type {Extent} */ (this.#extents.get(name));
    const [[x, , z], reach, names] = [this.#client.position, this.#client.view.mapReach + slack, [name]];
    const [west, north] = [Math.max(low[0], x - reach), Math.max(low[1], z - reach)];
    const [east, south] = [Math.min(high[0], x + reach), Math.min(high[1], z + reach)];
    // On a map with heights, only a square with a chunk of its own has ground.
    for (let row = Math.floor(north / CHUNK_SIZE); isFlat && row * CHUNK_SIZE < south; row++) {
      for (let column = Math.floor(west / CHUNK_SIZE); column * CHUNK_SIZE < east; column++) {
        names.push(`${column}_${row}`);
      }
    }
    return names;
  }

  /** @param {string[]} names */
  #addMissing(names) {
    for (const name of names) {
      if (![this.#tags, this.#loading, this.#broken].some((known) => known.has(name))) this.#stale.add(name);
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
      if (typeof status !== "number" || status >= 500) return void (this.#isActive && this.#broken.add(name));
      this.#tags.set(name, null);
      if (status === 404) return this.#unload(name); // there is nothing there, or no longer
      throw error;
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

/** @typedef {{low: number[], high: number[], isFlat: boolean}} Extent The x and z between which a chunk lies. */

/**
 * @param {Chunk} chunk
 * @returns {Extent}
 */
function extentOf({ corner, points, outlines, ground }) {
  const [low, high] = [[...corner], corner.map((at) => at + CHUNK_SIZE)];
  for (const values of [points, outlines]) {
    const stride = values === points ? 3 : 2;
    for (let at = 0; at < values.length; at += stride) {
      for (let axis = 0; axis < 2; axis++) {
        const value = corner[axis] + values[at + axis * (stride - 1)];
        low[axis] = Math.min(low[axis], value);
        high[axis] = Math.max(high[axis], value);
      }
    }
  }
  return { low, high, isFlat: !ground.length };
}

/**
 * Whether a chunk's scenery may reach a square.
 * @param {Extent} extent
 * @param {string} name
 */
function touches({ low, high }, name) {
  const corner = name.split("_").map((index) => Number(index) * CHUNK_SIZE);
  return corner.every((at, axis) => at < high[axis] + OVERHANG && at + CHUNK_SIZE > low[axis] - OVERHANG);
}
