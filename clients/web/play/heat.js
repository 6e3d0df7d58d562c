// Works out how congested each lane and junction is, as clients/play/heat.py does.

/** @import { Strip } from "../lanelife.js" */
/** @import { ChunkGeometry } from "./chunk_geometry.js" */
/** @import { Vector } from "./vectors.js" */
import { StripKind } from "../lanelife.js";
import { isConnector } from "./chunk_geometry.js";
import { add, clamp, distance, scaled } from "./vectors.js";

const CRITICAL = 0.55;
const FREE_SHARE = 0.8; // of the limit: at this speed a lane is flowing
const CAR_ROOM = 7.5; // m
const LONG_QUEUE = 45; // m
const LONE_CAR = 0.25; // the heat of one car that waits on an empty lane
const JOINT = 0.25; // m within which a lane's end meets a connector

/** The result of the query `lane_traffic`. @typedef {{key: string[], cars: number[], speed: number[], queue: number[]}} Traffic */
/** @typedef {{strip: Strip, row: number, length: number, cars: number, speed: number, queue: number, heat: number}} Lane */
/** @typedef {{connectors: Lane[], feeders: Set<Lane>, sum: Vector, heat: number}} Junction */

/** The congestion of the loaded map, with a lane for each strip in the order of its chunks. */
export class Heat {
  /** @type {Lane[]} */
  lanes = [];
  /** A long lane comes as several strips. @type {Map<string, Lane[]>} */
  #byKey = new Map();
  /** @type {Map<string, Junction>} */
  #junctions = new Map();
  /** Those that were last measured. @type {Lane[]} */
  #busy = [];

  /** @param {ChunkGeometry[]} geometries */
  constructor(geometries) {
    /** @type {Map<number, Lane>} */
    const ends = new Map();
    /** @type {[Junction, number][]} */
    const starts = [];
    for (const geometry of geometries) {
      for (const strip of geometry.chunk.strips) {
        const [start, end] = [geometry.point(strip.first), geometry.point(strip.first + strip.count - 1)];
        const lane = {
          strip,
          row: this.lanes.length,
          length: distance(start, end),
          cars: 0,
          speed: 0,
          queue: 0,
          heat: 0,
        };
        this.lanes.push(lane);
        this.#byKey.set(strip.key, [...(this.#byKey.get(strip.key) ?? []), lane]);
        if (strip.kind !== StripKind.ROAD) continue;
        if (isConnector(strip)) {
          const junction = this.#junctions.get(strip.junction) ?? {
            connectors: [],
            feeders: new Set(),
            sum: [0, 0, 0],
            heat: 0,
          };
          this.#junctions.set(strip.junction, junction);
          junction.connectors.push(lane);
          junction.sum = add(junction.sum, add(start, end), 0.5);
          starts.push([junction, joint(start)]);
        } else if (!ends.has(joint(end))) {
          ends.set(joint(end), lane);
        }
      }
    }
    for (const [junction, start] of starts) {
      const feeder = ends.get(start);
      if (feeder) junction.feeders.add(feeder);
    }
  }

  /** @param {Traffic | null} traffic */
  measure(traffic) {
    for (const lane of this.#busy) lane.cars = lane.speed = lane.queue = lane.heat = 0;
    this.#busy = [];
    traffic?.key.forEach((key, row) => {
      for (const lane of this.#byKey.get(key) ?? []) {
        this.#busy.push(
          Object.assign(lane, {
            cars: traffic.cars[row],
            speed: traffic.speed[row],
            queue: traffic.queue[row],
          }),
        );
        const slow = clamp(1 - lane.speed / Math.max(lane.strip.speed * FREE_SHARE, 1), 0, 1);
        const load = clamp(
          ((lane.cars - 1) * CAR_ROOM) / clamp(lane.length, LONG_QUEUE / 2, LONG_QUEUE),
          0,
          1,
        );
        lane.heat = lane.cars > 0 ? slow * (LONE_CAR + (1 - LONE_CAR) * load) : 0;
      }
    });
    for (const junction of this.#junctions.values()) {
      junction.heat = 0;
      for (const feeder of junction.feeders) junction.heat = Math.max(junction.heat, feeder.heat);
      for (const connector of junction.connectors) connector.heat = junction.heat;
    }
  }

  /** The middle and the heat of each critical junction. */
  halos() {
    return [...this.#junctions.values()]
      .filter(({ heat }) => heat > CRITICAL)
      .map(({ sum, connectors, heat }) => ({ middle: scaled(sum, 1 / connectors.length), heat }));
  }

  /** A lane, or the connectors of its junction and the lanes that lead into it. @param {Strip | undefined} strip */
  members(strip) {
    const [lanes, junction] = [
      strip && this.#byKey.get(strip.key),
      strip && this.#junctions.get(strip.junction),
    ];
    return junction ? [...junction.connectors, ...junction.feeders] : (lanes ?? []);
  }

  /** The pixels of the shaders' lane table. @param {Lane[]} selected @param {number} width */
  table(selected, width) {
    const pixels = new Uint8Array((Math.floor(this.lanes.length / width) + 1) * width * 4);
    for (const { row, heat, cars } of this.lanes) {
      pixels[4 * row] = heat * 255;
      pixels[4 * row + 1] = cars > 0 || heat > 0 ? 255 : 0;
    }
    for (const { row } of selected) pixels[4 * row + 2] = 255;
    return pixels;
  }
}

/** The odd offset keeps round coordinates away from the cells' borders. @param {Vector} point */
const joint = (point) =>
  Math.floor(point[0] / JOINT + 0.3719) * 2 ** 24 + Math.floor(point[2] / JOINT + 0.3719);
