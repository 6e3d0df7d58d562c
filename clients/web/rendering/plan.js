// Paints the map around a place from above into a texture, and draws that under the minimap.

/** @import { Vector } from "../play/vectors.js" */
/** @import { GL, Programs } from "./gpu.js" */
/** @import { MapMeshes } from "./map_meshes.js" */
/** @import { Shading, Tier } from "./shading.js" */
import { add, forward, scaled, subtract } from "../play/vectors.js";
import { FLOAT, Mesh, Target, Texture } from "./gpu.js";

/**
 * What the minimap shows, and its box as shares of the picture.
 * @typedef {{centre: Vector, facing: number, metres: number, left: number, top: number, width: number, height: number}} PlanView
 */

const CORNERS = [
  [0, 0],
  [1, 0],
  [1, 1],
  [0, 0],
  [1, 1],
  [0, 1],
];

export class Plan {
  #gl;
  #tuning;
  #programs;
  #map;
  #texture;
  #target;
  #quad;
  #painted = { middle: [0, 0, 0], revision: -1, time: -Infinity };

  /** @param {GL} gl @param {Shading} shading @param {Programs} programs @param {MapMeshes} map */
  constructor(gl, { tuning }, programs, map) {
    this.#gl = gl;
    this.#tuning = tuning;
    this.#programs = programs;
    this.#map = map;
    this.#texture = new Texture(gl, tuning.UNITS.image);
    this.#target = new Target(gl);
    this.#texture.fill(tuning.PLAN_SIDE, tuning.PLAN_SIDE);
    this.#target.into(this.#texture, tuning.PLAN_SIDE, gl.COLOR_ATTACHMENT0);
    this.#quad = new Mesh(gl, {
      layout: [
        [2, FLOAT],
        [2, FLOAT],
        [3, FLOAT],
      ],
      data: new Float32Array(),
    });
  }

  /** Paints it again if the map has changed, or the centre has moved far. @param {Vector} centre @param {Tier} tier @param {number} time */
  refresh(centre, tier, time) {
    const { PLAN_SECONDS, PLAN_SLACK, PLAN_METRES, PLAN_LAND, PLAN_PARTS } = this.#tuning;
    const [gl, painted, { revision, chunks }] = [this.#gl, this.#painted, this.#map];
    const hasMoved = [0, 2].some((axis) => Math.abs(centre[axis] - painted.middle[axis]) > PLAN_SLACK);
    if (!hasMoved && (painted.revision === revision || time - painted.time < PLAN_SECONDS)) return;
    const middle = centre.map(Math.round);
    this.#painted = { middle, revision, time };
    this.#programs.use("plan", tier);
    this.#target.bind();
    gl.clearBufferfv(gl.COLOR, 0, PLAN_LAND);
    gl.enable(gl.BLEND);
    gl.blendFuncSeparate(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA, gl.ZERO, gl.ONE);
    for (const [number, part] of PLAN_PARTS.entries()) {
      for (const { geometry, meshes } of chunks) {
        if (geometry.distance(middle) > PLAN_METRES / Math.SQRT2) continue;
        const [x, , z] = scaled(subtract(geometry.corner, middle), 2 / PLAN_METRES);
        this.#programs.place(x, z, 2 / PLAN_METRES, number);
        meshes.get(part)?.draw();
      }
    }
    gl.disable(gl.BLEND);
    this.#texture.makeMipmaps();
  }

  /** @param {PlanView} view @param {Tier} tier */
  draw({ centre, facing, metres, left, top, width, height }, tier) {
    const [right, ahead] = [forward(facing - Math.PI / 2), forward(facing)];
    const vertices = CORNERS.flatMap(([across, down]) => {
      const place = add(add(centre, right, (across - 0.5) * metres), ahead, (0.5 - down) * metres);
      const [u, , v] = scaled(subtract(place, this.#painted.middle), 1 / this.#tuning.PLAN_METRES);
      return [left + across * width, top + down * height, u + 0.5, v + 0.5, 1, 1, 1];
    });
    this.#quad.fill(new Float32Array(vertices));
    this.#programs.use("panel", tier);
    this.#programs.place(1, 1, 0);
    this.#quad.draw();
  }
}
