// Animates the booms at level crossings.

/** @import { Agent, Catalog } from "../lanelife.js" */
/** @import { Vector } from "../play/vectors.js" */
/** @import { GL, Layout, Programs } from "./gpu.js" */
/** @import { Shading } from "./shading.js" */
import { closed } from "../play/crossings.js";
import { clamp, subtract } from "../play/vectors.js";
import { Instances } from "./instances.js";

export class Barriers {
  #instances;
  #tuning;
  /** @type {number[][]} */
  #booms = [];
  /** @type {number[]} */
  #pitches = [];
  #time = 0;

  /** @param {GL} gl @param {Shading} shading @param {{layout: Layout, data: Uint8Array}} boom */
  constructor(gl, shading, boom) {
    this.#instances = new Instances(gl, boom);
    this.#tuning = shading.tuning;
  }

  /**
   * Swings the booms, which are rows of x, y, z and heading. A new table starts with every boom at rest.
   * @param {number[][]} booms @param {readonly Agent[]} agents @param {Catalog} catalog @param {Vector} eye @param {number} time
   */
  fill(booms, agents, catalog, eye, time) {
    const { BOOM_UPRIGHT, BOOM_SECONDS } = this.#tuning;
    const step = ((time - this.#time) * BOOM_UPRIGHT) / BOOM_SECONDS;
    this.#pitches = (booms.length ? closed(booms, agents, catalog) : []).map((isClosed, index) => {
      const [wanted, was] = [isClosed ? 0 : BOOM_UPRIGHT, this.#pitches[index]];
      const pitch = booms === this.#booms ? clamp(wanted, was - step, was + step) : wanted;
      const at = this.#instances.add();
      this.#instances.floats.set([...subtract(booms[index], eye), booms[index][3], pitch], at);
      this.#instances.words[at + 9] = 255;
      return pitch;
    });
    this.#booms = booms;
    this.#time = time;
    this.#instances.upload();
  }

  /** Draws the booms with the agents' program. @param {Programs} programs */
  draw(programs) {
    programs.place(1, 0, 0);
    this.#instances.mesh.drawCopies();
  }
}
