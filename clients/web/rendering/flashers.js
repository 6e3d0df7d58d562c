// The glow of beacons and hazard lights, which shows on any model and from far away.

/** @import { Agent, TypeInfo } from "../lanelife.js" */
/** @import { Vector } from "../play/vectors.js" */
/** @import { GL, Layout } from "./gpu.js" */
/** @import { Shading } from "./shading.js" */
import { Show } from "../lanelife.js";
import { UP, add, forward, placeOf, rightward, subtract } from "../play/vectors.js";
import { FLOAT, Mesh, UNSIGNED_BYTE } from "./gpu.js";

const HAZARDS = Show.LEFT | Show.RIGHT;
const LAMP_BYTES = 20;

export class Flashers {
  #tuning;

  /** @param {GL} gl @param {Shading} shading @param {{layout: Layout, data: Uint8Array}} glow */
  constructor(gl, shading, glow) {
    this.#tuning = shading.tuning;
    this.mesh = new Mesh(gl, glow, [
      [4, FLOAT],
      [4, UNSIGNED_BYTE],
    ]);
  }

  /** @param {readonly Agent[]} agents @param {TypeInfo[]} types @param {Vector} eye @param {number} time @param {boolean} underground */
  fill(agents, types, eye, time, underground) {
    const { SEED_MIXER, BLINK_HZ, FLASH_HZ, HAZARD_LAMPS, BEACON_LAMPS } = this.#tuning;
    /** @type {{agent: Agent, lamp: [number[], number, number], isLit: boolean}[]} */
    const lamps = [];
    for (const agent of agents) {
      const warns = (agent.show & HAZARDS) === HAZARDS;
      if (!(warns || agent.beacon) || Boolean(agent.show & Show.HIDDEN) !== underground) continue;
      const seed = (Math.imul(agent.id, SEED_MIXER) & 0xff) / 0xff;
      if (warns && (time * BLINK_HZ + seed) % 1 < 0.5)
        for (const lamp of HAZARD_LAMPS) lamps.push({ agent, lamp, isLit: true });
      const lit = BEACON_LAMPS[+((time * FLASH_HZ + seed) % 1 < 0.5)];
      if (agent.beacon) for (const lamp of BEACON_LAMPS) lamps.push({ agent, lamp, isLit: lamp === lit });
    }
    const rows = new DataView(new ArrayBuffer(lamps.length * LAMP_BYTES));
    lamps.forEach(({ agent, lamp: [[along, aside, up], radius, color], isLit }, index) => {
      const [{ length, width, height }, ahead] = [types[agent.type], forward(agent.heading)];
      const place = add(
        add(add(placeOf(agent), ahead, along * length), rightward(ahead), aside * width),
        UP,
        up * height,
      );
      [...subtract(place, eye), radius].forEach((value, part) =>
        rows.setFloat32(index * LAMP_BYTES + 4 * part, value, true),
      );
      rows.setUint32(index * LAMP_BYTES + 16, (color << 8) | (isLit ? agent.alpha * 255 : 0));
    });
    this.mesh.fillCopies(rows, lamps.length);
  }
}
