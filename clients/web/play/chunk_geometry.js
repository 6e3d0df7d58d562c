// A chunk of the map as geometry that can be searched. All places are the world's.

/** @import { Chunk, Shape, Strip } from "../lanelife.js" */
/** @import { Vector } from "./vectors.js" */
import { CHUNK_SIZE, ShapeKind } from "../lanelife.js";
import { add, clamp, levelDistance, subtract, unit } from "./vectors.js";

const OVERHANG = 25; // m past its centre lines and outlines that a chunk's scenery may reach
const SHORTEST = 0.01; // m

/** A straight piece of a strip. @typedef {ReturnType<typeof segmentOf>} Segment */

export class ChunkGeometry {
  /** @type {Segment[] | undefined} */
  #segments;
  /** @type {(Shape & {box: number[]})[] | undefined} */
  #obstacles;

  /** @param {Chunk} chunk */
  constructor(chunk) {
    this.chunk = chunk;
    this.corner = [chunk.corner[0], 0, chunk.corner[1]];
    const [low, high] = [
      [0, Infinity, 0],
      [CHUNK_SIZE, -Infinity, CHUNK_SIZE],
    ];
    /** @param {number} axis @param {number} value */
    const hold = (axis, value) => {
      if (value < low[axis]) low[axis] = value;
      if (value > high[axis]) high[axis] = value;
    };
    chunk.points.forEach((value, index) => hold(index % 3, value));
    chunk.outlines.forEach((value, index) => hold((index % 2) * 2, value));
    for (const height of chunk.ground.length ? chunk.ground : [0]) hold(1, height);
    for (const shape of chunk.shapes) hold(1, shape.base + shape.height);
    for (const { x, z, length } of chunk.runways) {
      for (const reach of [-length / 2, length / 2]) {
        hold(0, x + reach);
        hold(2, z + reach);
      }
    }
    this.box = [
      add(add(low, this.corner), [1, 1, 1], -OVERHANG),
      add(add(high, this.corner), [1, 1, 1], OVERHANG),
    ];
    this.lowestGround = chunk.ground.reduce((a, b) => Math.min(a, b), Infinity);
  }

  /** The distance from a point to its box, seen from above. @param {Vector} point */
  distance(point) {
    const x = Math.max(this.box[0][0] - point[0], point[0] - this.box[1][0], 0);
    const z = Math.max(this.box[0][2] - point[2], point[2] - this.box[1][2], 0);
    return Math.sqrt(x * x + z * z);
  }

  /** One of the chunk's `points`. @param {number} index */
  point(index) {
    const { points } = this.chunk;
    return [
      points[3 * index] + this.corner[0],
      points[3 * index + 1],
      points[3 * index + 2] + this.corner[2],
    ];
  }

  get segments() {
    return (this.#segments ??= this.chunk.strips.flatMap((strip) => {
      const points = Array.from({ length: strip.count }, (_, index) => this.point(strip.first + index));
      let along = 0;
      return points.slice(1).flatMap((end, index) => {
        const segment = segmentOf(strip, points[index], end, along);
        if (segment.length <= SHORTEST) return [];
        along += segment.length;
        return [segment];
      });
    }));
  }

  /**
   * The strips that some points lie over or under, to within a margin, with each one's nearest place.
   * @param {Vector[]} points @param {number} margin
   */
  under(points, margin) {
    const [west, north, east, south] = boxOf(points.flatMap(([x, , z]) => [x, z]));
    const hits = [];
    for (const segment of this.segments) {
      const reach = segment.strip.width / 2 + margin;
      if (segment.west - reach > east || segment.east + reach < west) continue;
      if (segment.north - reach > south || segment.south + reach < north) continue;
      for (const [index, point] of points.entries()) {
        const foot = nearestOn(segment, point);
        const aside = levelDistance(foot, point);
        if (aside <= reach) hits.push({ index, strip: segment.strip, rise: foot[1] - point[1], aside });
      }
    }
    return hits;
  }

  /** Whether a point is in a building or in water. @param {Vector} point */
  obstructs(point) {
    return this.#obstaclesAt(point).length > 0;
  }

  /** Whether a point is within a building's walls, and under its eaves. @param {Vector} point */
  isIndoors(point) {
    return this.#obstaclesAt(point).some(
      ({ kind, base, height }) => kind === ShapeKind.BUILDING && point[1] > base && point[1] < base + height,
    );
  }

  /** @param {Vector} point */
  #obstaclesAt(point) {
    const { shapes, outlines } = this.chunk;
    const [x, , z] = subtract(point, this.corner);
    this.#obstacles ??= shapes
      .filter(({ kind, count }) => count >= 3 && (kind === ShapeKind.BUILDING || kind === ShapeKind.WATER))
      .map((shape) => ({
        ...shape,
        box: boxOf(outlines.subarray(2 * shape.first, 2 * (shape.first + shape.count))),
      }));
    return this.#obstacles.filter(({ first, count, box }) => {
      if (x < box[0] || z < box[1] || x > box[2] || z > box[3]) return false;
      let isInside = false;
      for (let a = 2 * first, b = a + 2 * count - 2; a < 2 * (first + count); b = a, a += 2) {
        const share = (z - outlines[a + 1]) / (outlines[b + 1] - outlines[a + 1]);
        const crosses = outlines[a + 1] > z !== outlines[b + 1] > z;
        if (crosses && x < outlines[a] + (outlines[b] - outlines[a]) * share) isInside = !isInside;
      }
      return isInside;
    });
  }

  /** The ground's height at a point in this chunk, which must have heights. @param {Vector} point */
  ground(point) {
    const { ground, groundColumns: columns, groundCorner, groundSpacing } = this.chunk;
    const [x, , z] = subtract(point, this.corner);
    const lastRow = ground.length / columns - 1;
    const u = clamp((x - groundCorner[0]) / groundSpacing, 0, columns - 1);
    const v = clamp((z - groundCorner[1]) / groundSpacing, 0, lastRow);
    const [column, row] = [Math.floor(u), Math.floor(v)];
    const [north, south] = [row, Math.min(row + 1, lastRow)].map((each) => {
      const [west, east] = [column, Math.min(column + 1, columns - 1)].map(
        (at) => ground[each * columns + at],
      );
      return west + (east - west) * (u - column);
    });
    return north + (south - north) * (v - row);
  }
}

/** Whether a strip crosses a junction. @param {Strip} strip */
export const isConnector = (strip) => strip.junction !== "0";

/** The place on a segment that is nearest to a point, seen from above. @param {Segment} segment @param {Vector} point */
export function nearestOn({ start, end, length }, point) {
  const step = subtract(end, start);
  const share = ((point[0] - start[0]) * step[0] + (point[2] - start[2]) * step[2]) / length ** 2;
  return add(start, step, clamp(share, 0, 1));
}

/** A segment's share of the points at even steps along its strip, from half a step in. @param {Segment} segment @param {number} spacing */
export function pointsAlong({ start, end, along, length }, spacing) {
  const [low, high] = [along, along + length].map((at) => Math.floor(at / spacing + 0.5));
  return Array.from({ length: high - low }, (_, index) =>
    add(start, subtract(end, start), ((low + index + 0.5) * spacing - along) / length),
  );
}

/** @param {Strip} strip @param {Vector} start @param {Vector} end @param {number} along */
function segmentOf(strip, start, end, along) {
  return {
    strip,
    start,
    end,
    along,
    length: levelDistance(start, end),
    ahead: unit(subtract(end, start)),
    isConnector: isConnector(strip),
    west: Math.min(start[0], end[0]),
    east: Math.max(start[0], end[0]),
    north: Math.min(start[2], end[2]),
    south: Math.max(start[2], end[2]),
  };
}

/** The least x and z of some pairs, then the greatest. @param {ArrayLike<number>} pairs */
function boxOf(pairs) {
  const box = [Infinity, Infinity, -Infinity, -Infinity];
  for (let index = 0; index < pairs.length; index++) {
    box[index % 2] = Math.min(box[index % 2], pairs[index]);
    box[(index % 2) + 2] = Math.max(box[(index % 2) + 2], pairs[index]);
  }
  return box;
}
