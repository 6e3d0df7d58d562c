// Answers questions about the streamed map, as clients/meshes/scenery/map_index.py does.

/** @import { Chunk } from "../lanelife.js" */
/** @import { Vector } from "./vectors.js" */
import { CHUNK_SIZE, StripKind } from "../lanelife.js";
import { ChunkGeometry } from "./chunk_geometry.js";
import { least, modulo } from "./vectors.js";

const BURIED = 3; // m below the ground
const STEP_UP = 1.2; // m that a driven car climbs onto a way
const KERB_WIDTH = 0.3;
const ROUNDING = 1e-6;

export class MapIndex {
  /** A new array whenever it changes. @type {ChunkGeometry[]} */
  geometries = [];
  floor = 0; // the height of the plain beyond the map
  /** Those that have heights, by name. @type {Map<string, ChunkGeometry>} */
  #hilly = new Map();

  get isHilly() {
    return this.#hilly.size > 0;
  }

  /** @param {Iterable<Chunk>} chunks */
  setChunks(chunks) {
    const known = new Map(this.geometries.map((each) => [each.chunk, each]));
    const geometries = Array.from(chunks, (chunk) => known.get(chunk) ?? new ChunkGeometry(chunk));
    if (
      geometries.length === known.size &&
      geometries.every((each, index) => each === this.geometries[index])
    )
      return;
    this.geometries = geometries;
    const hilly = this.geometries.filter((each) => each.chunk.ground.length);
    this.#hilly = new Map(hilly.map((each) => [each.chunk.name, each]));
    this.floor = hilly.length ? Math.min(...hilly.map((each) => each.lowestGround)) - 1 : 0;
  }

  /** The segments of the chunks that come within reach of a point. @param {Vector} point @param {number} reach */
  segmentsNear(point, reach) {
    return this.geometries.flatMap((each) => (each.distance(point) < reach ? each.segments : []));
  }

  /** @param {Vector} point */
  ground(point) {
    const [any] = this.#hilly.values();
    if (!any) return 0;
    /** @param {number[]} spot */
    const holding = (spot) => this.#hilly.get(spot.map((at) => Math.floor(at / CHUNK_SIZE)).join("_"));
    // A cell of the grid is in the chunk that holds its north-west corner, except at the grid's own edge.
    const spot = [point[0], point[2]];
    const { groundCorner, groundSpacing } = any.chunk;
    const cell = spot.map(
      (at, axis) => at - modulo(at - any.corner[2 * axis] - groundCorner[axis], groundSpacing),
    );
    return (holding(cell.map((at) => at + ROUNDING)) ?? holding(spot))?.ground(point) ?? this.floor;
  }

  /** The height of the way that something at a point stands on, if there is one. @param {Vector} point */
  wayHeight(point) {
    // By distance and not by height, or on a slope it would keep to the end of the last segment.
    const fitting = this.#under([point]).filter((hit) => Math.abs(hit.rise) < STEP_UP);
    const nearest = least(fitting, (hit) => hit.aside);
    return nearest && point[1] + nearest.rise;
  }

  /** A passage through a building, or under a little earth, is no tunnel. @param {Vector} point */
  isInTunnel(point) {
    if (point[1] > this.ground(point) - BURIED) return false;
    return this.#under([point]).some((hit) => hit.strip.tunnel && Math.abs(hit.rise) < STEP_UP);
  }

  /** Which of some points, all near the first, are on a way, to within each one's slack in height. @param {Vector[]} points @param {number[]} slack */
  onWays(points, slack) {
    const found = points.map(() => false);
    for (const { index, rise } of this.#under(points))
      found[index] ||= Math.abs(rise) < STEP_UP + slack[index];
    return found;
  }

  /** Which of some points, all near the first, are in a building or in water. @param {Vector[]} points */
  obstructed(points) {
    const around = this.#at(points[0]);
    return points.map((point) => around.some((each) => each.obstructs(point)));
  }

  /** Which of some points are within a building's walls, and under its eaves. @param {Vector[]} points */
  indoors(points) {
    return points.map((point) => this.#at(point).some((each) => each.isIndoors(point)));
  }

  /** @param {Vector} point */
  #at(point) {
    return this.geometries.filter((each) => each.distance(point) === 0);
  }

  /** The dry ways over or under some points. @param {Vector[]} points */
  #under(points) {
    const hits = this.#at(points[0]).flatMap((each) => each.under(points, KERB_WIDTH));
    return hits.filter((hit) => hit.strip.kind !== StripKind.WATER);
  }
}
