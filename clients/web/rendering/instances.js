// The copies of a mesh that one frame draws, in the record that agent.glsl takes.

/** @import { GL, Layout } from "./gpu.js" */
import { FLOAT, Mesh, UNSIGNED_BYTE } from "./gpu.js";

const LAYOUT = [
  [4, FLOAT],
  [4, FLOAT],
  [4, UNSIGNED_BYTE],
  [4, UNSIGNED_BYTE],
];
export const WORDS = 10;

export class Instances {
  count = 0;
  floats = new Float32Array(16 * WORDS);
  words = new Uint32Array(this.floats.buffer);

  /** @param {GL} gl @param {{layout: Layout, data: ArrayBufferView}} vertices */
  constructor(gl, vertices) {
    this.mesh = new Mesh(gl, vertices, LAYOUT);
  }

  /** Makes room for another, and returns the index of its first word. */
  add() {
    if (this.count * WORDS === this.words.length) {
      const grown = new Uint32Array(2 * this.words.length);
      grown.set(this.words);
      this.words = grown;
      this.floats = new Float32Array(grown.buffer);
    }
    return WORDS * this.count++;
  }

  /** Sends them to the GPU, and starts afresh. */
  upload() {
    this.mesh.fillCopies(this.words.subarray(0, this.count * WORDS), this.count);
    this.count = 0;
  }
}
