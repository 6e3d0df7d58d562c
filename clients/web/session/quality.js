// Chooses the quality tier, and the size of the picture.

/** @import { GL } from "../rendering/gpu.js" */
/** @import { Tier } from "../rendering/shading.js" */

const SOFTWARE = /llvmpipe|softpipe|swiftshader|software|basic render/i;
const MOST_DENSITY = 2; // pixels to a point
const [TRIAL_SECONDS, SLOWEST_RATE] = [4, 24];

export class Quality {
  #frames = 0;
  #seconds = 0;

  /** @param {GL} gl @param {Tier[]} tiers @param {string | undefined} wanted */
  constructor(gl, tiers, wanted) {
    const hidden =
      /webkit/i.test(gl.getParameter(gl.RENDERER)) && gl.getExtension("WEBGL_debug_renderer_info");
    const isSoftware = SOFTWARE.test(gl.getParameter(hidden ? hidden.UNMASKED_RENDERER_WEBGL : gl.RENDERER));
    const usual = isSoftware ? "minimum" : matchMedia("(pointer: coarse)").matches ? "medium" : "balanced";
    this.tiers = tiers;
    this.usual = tiers.find((each) => each.name === usual) ?? tiers[0];
    /** The user's own choice. */
    this.chosen = tiers.find((each) => each.name === wanted);
  }

  get tier() {
    return this.chosen ?? this.usual;
  }

  /** The pixels to draw for a canvas of this many points. @param {number[]} points */
  pixels(points) {
    const scale = Math.min(
      devicePixelRatio,
      MOST_DENSITY,
      Math.sqrt((this.tier.most_pixels ?? Infinity) / (points[0] * points[1])),
    );
    return points.map((side) => Math.max(1, Math.round(side * scale)));
  }

  /** Counts a frame, and steps down a tier that is too slow and was not chosen. @param {number} seconds */
  measure(seconds) {
    this.#frames++;
    if ((this.#seconds += seconds) < TRIAL_SECONDS) return;
    if (!this.chosen && this.#frames < SLOWEST_RATE * this.#seconds) {
      this.usual = this.tiers[Math.max(this.tiers.indexOf(this.usual) - 1, 0)];
    }
    this.#frames = this.#seconds = 0;
  }
}
