// Builds the overlays on the ground: a game's routes and goals, the selection's halo, and critical junctions.

/** @import { Vector } from "../play/vectors.js" */
/** @import { GL } from "./gpu.js" */
import { TAU, add, forward, levelDistance, rightward, scaled, subtract } from "../play/vectors.js";
import { FLOAT, Mesh } from "./gpu.js";

/** A mesh for marker.glsl, and where it stands. @typedef {{mesh: Mesh, place: Vector}} Marker */

// Position, normal, colour, uv and extra, with only as many components as these shaders read.
const LAYOUT = [
  [3, FLOAT],
  [1, FLOAT],
  [3, FLOAT],
  [2, FLOAT],
  [1, FLOAT],
];
const CIRCLE = Array.from({ length: 49 }, (_, index) => forward((index * TAU) / 48));
const QUAD = [0, 1, 2, 0, 2, 3];
const ROUTE_WIDTH = 1.2; // m
const GOAL_RADIUS = 4; // m
const ACCENT = "#50e8ff";

/** Makes the overlays' meshes, and keeps each for as long as every frame asks for it. */
export class Markers {
  #gl;
  /** @type {Map<unknown, Mesh>} */
  #kept = new Map();
  /** @type {Set<unknown>} */
  #wanted = new Set();

  /** @param {GL} gl */
  constructor(gl) {
    this.#gl = gl;
  }

  /** A band of paint on the road, which stays a few points wide from far away. @param {Vector[]} points */
  route(points, color = ACCENT) {
    const build = () =>
      band(
        points.map((at) => subtract(at, points[0])),
        color,
        ROUTE_WIDTH,
        0.6,
      );
    return { mesh: this.#mesh(points, build), place: points[0] };
  }

  /** The ring under a game's marker. @param {Vector} place @param {string} color */
  goal(place, color) {
    const build = () => {
      const rim = CIRCLE.map((at) => scaled(at, GOAL_RADIUS));
      const disc = rim.slice(1).flatMap((at, index) => [[0, 0, 0], rim[index], at]);
      return [
        ...disc.flatMap((at) => vertex(at, color, [0, 0], 0.22)),
        ...band(rim, color, ROUTE_WIDTH, 0.6),
      ];
    };
    return { mesh: this.#mesh(color, build), place };
  }

  /** The ring around the selected agent. @param {Vector} place @param {number} radius */
  halo(place, radius) {
    return {
      mesh: this.#mesh(radius, () =>
        band(
          CIRCLE.map((at) => scaled(at, radius)),
          ACCENT,
          0,
          0.9,
        ),
      ),
      place,
    };
  }

  /** Squares for glow.glsl, of which there is at least one. @param {{middle: Vector, heat: number}[]} junctions @param {number} radius */
  glows(junctions, radius) {
    const place = junctions[0].middle;
    const square = [
      [-1, -1],
      [-1, 1],
      [1, 1],
      [1, -1],
    ];
    const build = () =>
      junctions.flatMap(({ middle, heat }) =>
        QUAD.map((corner) => square[corner]).flatMap(([x, z]) =>
          vertex(add(subtract(middle, place), [x, 0, z], radius), ACCENT, [x, z], heat),
        ),
      );
    return { mesh: this.#mesh(junctions, build), place };
  }

  /** Deletes those that were not asked for since the last call. */
  sweep() {
    for (const [key, mesh] of this.#kept) {
      if (!this.#wanted.has(key) && this.#kept.delete(key)) mesh.delete();
    }
    this.#wanted.clear();
  }

  /** @param {unknown} key @param {() => number[]} build */
  #mesh(key, build) {
    const mesh =
      this.#kept.get(key) ?? new Mesh(this.#gl, { layout: LAYOUT, data: new Float32Array(build()) });
    this.#kept.set(key, mesh);
    this.#wanted.add(key);
    return mesh;
  }
}

/** @param {Vector} at @param {string} color @param {number[]} uv @param {number} extra */
const vertex = (at, color, uv, extra) => [
  ...at,
  0,
  ...[1, 3, 5].map((digit) => parseInt(color.slice(digit, digit + 2), 16) / 255),
  ...uv,
  extra,
];

/** A mitred line that is `metres` wide, and three points of the screen more. @param {Vector[]} line @param {string} color @param {number} metres @param {number} opacity */
function band(line, color, metres, opacity) {
  const points = line.filter((at, index) => !index || levelDistance(at, line[index - 1]) > 0.01);
  const rights = points.slice(1).map((at, index) => rightward(subtract(at, points[index])));
  if (!rights.length) return [];
  const edges = points.map((at, index) => {
    const sum = add(rights[index - 1] ?? rights[index], rights[index] ?? rights[index - 1]);
    const mitre = scaled(sum, 2 / Math.max(sum[0] ** 2 + sum[2] ** 2, 1));
    return [-0.5, 0.5].map((side) =>
      vertex(add(at, mitre, side * metres), color, [mitre[0] * side * 3, mitre[2] * side * 3], opacity),
    );
  });
  return rights.flatMap((_, index) => {
    const corners = [...edges[index], edges[index + 1][1], edges[index + 1][0]];
    return QUAD.flatMap((corner) => corners[corner]);
  });
}
