// Reads the map, which comes a square chunk at a time.
/** @import { Message } from "./messages.js" */

/** The side of a chunk, in metres. */
export const CHUNK_SIZE = 256;
export const StripKind = Object.freeze({ ROAD: 0, RAIL: 1, PATH: 2, WATER: 3 });
/** What is painted along one side of a strip. */
export const Line = Object.freeze({ NONE: 0, DASHED: 1, CENTRE: 2, KERB: 3 });
export const MarkKind = Object.freeze({ LIGHT: 0, STOP: 1, YIELD: 2, CROSSING: 3, LEVEL_CROSSING: 4 });
export const ShapeKind = Object.freeze({ BUILDING: 0, WATER: 1, GREEN: 2, SQUARE: 3, PARKING: 4 });
export const Roof = Object.freeze({
  ANY: 0,
  FLAT: 1,
  GABLED: 2,
  HIPPED: 3,
  MANSARD: 4,
  PYRAMIDAL: 5,
  DOME: 6,
});
export const StationKind = Object.freeze({ RAIL: 0, BUS: 1, FERRY: 2 });
/** The colour that a signal shows. */
export const Light = Object.freeze({ GREEN: 0, AMBER: 1, RED: 2 });

/**
 * @typedef {object} Strip One lane's centre line and width.
 * @property {string} key
 * @property {string} junction "0" unless it crosses one.
 * @property {number} first Its first point. The point's x is `points[3 * first]`.
 * @property {number} count
 * @property {number} width
 * @property {number} speed
 * @property {number} kind One of `StripKind`.
 * @property {number} leftLine One of `Line`.
 * @property {number} rightLine
 * @property {boolean} bridge
 * @property {boolean} tunnel
 */

/**
 * @typedef {object} Mark A signal, a sign or a crossing, on a lane's centre line.
 * @property {string} lane
 * @property {number} x
 * @property {number} y
 * @property {number} z
 * @property {number} heading Of the traffic that meets it.
 * @property {number} width
 * @property {number} cycle With `offset`, `green` and `amber`, the plan that `lightOf` reads.
 * @property {number} offset
 * @property {number} green
 * @property {number} amber
 * @property {number} kind One of `MarkKind`.
 */

/** @typedef {Mark & {light: number}} Signal A traffic light, in the world's coordinates. */
/** @typedef {{first: number, count: number, base: number, height: number, kind: number}} Shape */
/** @typedef {{x: number, y: number, z: number, heading: number, length: number}} Runway */
/** @typedef {{x: number, z: number, kind: number}} Station */
/** @typedef {{x: number, z: number, heading: number, name: number, rank: number}} Street */

/**
 * @typedef {object} Look What the map says of a building.
 * @property {number} first As in its shape.
 * @property {number} color 0xRRGGBB, or -1 for any.
 * @property {number} roofColor
 * @property {number} roofHeight Above the walls, or 0 for any.
 * @property {number} roof One of `Roof`.
 */

/** One square of the map. Every x and z in it is relative to its `corner`, and may lie outside the square. */
export class Chunk {
  /** @param {Message} message */
  constructor(message) {
    /** @type {[number, number]} Its column and its row. */
    this.key = message.key;
    /** Its key in `Replica.chunks`, and in the path of its model: "COLUMN_ROW". */
    this.name = this.key.join("_");
    /** @type {[number, number]} Its least x and z. */
    this.corner = [this.key[0] * CHUNK_SIZE, this.key[1] * CHUNK_SIZE];
    /** @type {Strip[]} */
    this.strips = readTable(message.strips, StripKind, (next) => ({
      key: next.key(),
      junction: next.key(),
      first: next.int(),
      count: next.int(),
      width: next.float(),
      speed: next.float(),
      kind: next.byte(),
      leftLine: knownLine(next.byte()),
      rightLine: knownLine(next.byte()),
      bridge: next.byte() !== 0,
      tunnel: next.byte() !== 0,
    }));
    /** The strips' points: x, y and z of each. */
    this.points = new Float32Array(fromBase64(message.points));
    /** @type {Mark[]} */
    this.marks = readTable(message.marks, MarkKind, (next) => ({
      lane: next.key(),
      x: next.float(),
      y: next.float(),
      z: next.float(),
      heading: next.float(),
      width: next.float(),
      cycle: next.int(),
      offset: next.int(),
      green: next.int(),
      amber: next.int(),
      kind: next.byte(),
    }));
    /** @type {Shape[]} Buildings, water, greens, squares and car parks. */
    this.shapes = readTable(message.shapes, ShapeKind, (next) => ({
      first: next.int(),
      count: next.int(),
      base: next.float(),
      height: next.float(),
      kind: next.byte(),
    }));
    /** The shapes' corners: x and z of each. */
    this.outlines = new Float32Array(fromBase64(message.outlines));
    /** Where walkers go into its buildings: x and z of each door. */
    this.doors = new Float32Array(fromBase64(message.doors));
    /** @type {Runway[]} */
    this.runways = readTable(message.runways, null, (next) => ({
      x: next.float(),
      y: next.float(),
      z: next.float(),
      heading: next.float(),
      length: next.float(),
    }));
    /** @type {Station[]} */
    this.stations = readTable(message.stations, StationKind, (next) => ({
      x: next.float(),
      z: next.float(),
      kind: next.byte(),
    }));
    /** Heights on a grid, row by row. Empty on a flat map. */
    this.ground = new Float32Array(fromBase64(message.ground));
    /** @type {number} */
    this.groundColumns = message.ground_columns ?? 0;
    /** @type {[number, number]} */
    this.groundCorner = message.ground_corner ?? [0, 0];
    /** @type {number} */
    this.groundSpacing = message.ground_spacing ?? 0;
    /** @type {Look[]} */
    this.looks = readTable(message.looks, null, (next) => ({
      first: next.int(),
      color: next.int(),
      roofColor: next.int(),
      roofHeight: next.float(),
      roof: next.byte(),
    }));
    /** @type {Street[]} Places to write one of `streetNames`. A main road has the rank 0. */
    this.streets = readTable(message.streets, null, (next) => ({
      x: next.float(),
      z: next.float(),
      heading: next.float(),
      name: next.int(),
      rank: next.byte(),
    }));
    /** @type {string[]} */
    this.streetNames = message.street_names ?? [];
  }
}

/**
 * The `Light` that a mark of kind LIGHT shows.
 * @param {Mark} mark
 * @param {number} tick
 * @returns {number}
 */
export function lightOf(mark, tick) {
  const cycle = Math.max(mark.cycle, 1);
  const phase = (((Math.trunc(tick) + mark.offset) % cycle) + cycle) % cycle;
  return phase < mark.green ? Light.GREEN : phase < mark.green + mark.amber ? Light.AMBER : Light.RED;
}

/** Reads packed fields one after another. */
class Cursor {
  at = 0;

  /** @param {ArrayBuffer} bytes */
  constructor(bytes) {
    this.data = new DataView(bytes);
  }

  key() {
    return String(this.data.getBigUint64((this.at += 8) - 8, true));
  }

  int() {
    return this.data.getInt32((this.at += 4) - 4, true);
  }

  float() {
    return this.data.getFloat32((this.at += 4) - 4, true);
  }

  byte() {
    return this.data.getUint8(this.at++);
  }
}

/**
 * A table's records, without those of a kind that a later server has added.
 * @template {Record<string, any>} T
 * @param {string | undefined} text
 * @param {object | null} kinds
 * @param {(next: Cursor) => T} readRecord
 */
function readTable(text, kinds, readRecord) {
  const next = new Cursor(fromBase64(text));
  const records = [];
  while (next.at < next.data.byteLength) records.push(readRecord(next));
  const count = kinds && Object.keys(kinds).length;
  return count ? records.filter((record) => record.kind < count) : records;
}

/** @param {number} line */
function knownLine(line) {
  return line <= Line.KERB ? line : Line.NONE;
}

function fromBase64(text = "") {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = characters.charCodeAt(index);
  return bytes.buffer;
}
