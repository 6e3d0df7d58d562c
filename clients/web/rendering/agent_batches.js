// Sorts the agents in view by mesh, so that each mesh is one instanced draw.

/** @import { Agent, Catalog, Client, TypeInfo } from "../lanelife.js" */
/** @import { Frustum } from "../play/camera.js" */
/** @import { GL, Programs } from "./gpu.js" */
/** @import { Shading, Tier } from "./shading.js" */
import { download } from "../download.js";
import { Show } from "../lanelife.js";
import { readParts } from "./glb.js";
import { Instances } from "./instances.js";

const DETAILS = ["coarse", "fine", "model"];

/** A type's meshes, which are fetched when they are first needed. */
class Batch {
  isFetched = false;
  /** By level of detail. @type {Instances[]} */
  details = [];

  /** @param {TypeInfo} type @param {string} motion */
  constructor(type, motion) {
    this.type = type;
    this.key = JSON.stringify([type, motion]);
    this.extent = Math.max(type.length, type.width, type.height);
    this.isTraffic = motion === "drive" || motion === "rail";
  }
}

export class AgentBatches {
  #gl;
  #tuning;
  #client;
  #notify;
  /** By type. @type {Batch[]} */
  #batches = [];
  /** @type {Catalog | null} */
  #catalog = null;
  drawn = 0; // agents, in this frame

  /** @param {GL} gl @param {Shading} shading @param {Client} client @param {(text: string) => void} notify */
  constructor(gl, shading, client, notify) {
    this.#gl = gl;
    this.#tuning = shading.tuning;
    this.#client = client;
    this.#notify = notify;
    // These go ahead of the map, so that traffic shows first.
    this.setCatalog(client.catalog);
    for (const agent of client.agents()) this.#fetch(this.#batches[agent.type]);
  }

  /** @param {Catalog} catalog */
  setCatalog(catalog) {
    if (catalog === this.#catalog) return;
    const old = new Map(this.#batches.map((batch) => [batch.key, batch]));
    this.#catalog = catalog;
    this.#batches = catalog.types.map((type) => {
      const batch = new Batch(type, catalog.classes[type.agent_class].motion);
      return old.get(batch.key) ?? batch;
    });
    for (const batch of old.values()) {
      if (!this.#batches.includes(batch)) for (const each of batch.details) each.mesh.delete();
    }
  }

  /**
   * Culls the agents and uploads their instances.
   * @param {readonly Agent[]} agents @param {Frustum} frustum @param {Tier} tier
   * @param {number} selected An agent's id, or a consist's.
   * @param {boolean} underground
   */
  fill(agents, frustum, tier, selected, underground) {
    const { SHADOW_MARGIN, FINE_PIXELS, SEED_MIXER } = this.#tuning;
    const [eyeX, eyeY, eyeZ] = frustum.eye;
    const finest = frustum.pixel * FINE_PIXELS;
    /** @type {{agent: Agent, distance: number}[]} */
    const modelled = [];
    /** @param {Agent} agent @param {Instances} instances */
    const write = (agent, instances) => {
      const at = instances.add();
      const { floats, words } = instances;
      floats[at] = agent.x - eyeX;
      floats[at + 1] = agent.y - eyeY;
      floats[at + 2] = agent.z - eyeZ;
      floats[at + 3] = agent.heading;
      floats[at + 4] = agent.pitch;
      floats[at + 5] = agent.speed;
      floats[at + 6] = agent.curvature;
      floats[at + 7] = agent.odometer;
      words[at + 8] = agent.color | (Math.imul(agent.id, SEED_MIXER) << 24);
      const isSelected = selected && (agent.id === selected || agent.consist === selected);
      words[at + 9] = (agent.alpha * 255) | (agent.show << 8) | (isSelected ? 0xff0000 : 0);
      this.drawn++;
    };
    this.drawn = 0;
    for (const agent of agents) {
      const batch = this.#batches[agent.type];
      const x = agent.x - eyeX;
      const y = agent.y - eyeY;
      const z = agent.z - eyeZ;
      const isVisible = agent.show & Show.HIDDEN ? underground : !underground || y < 0;
      if (!batch || !isVisible || !frustum.sees(x, y, z, batch.extent + SHADOW_MARGIN)) continue;
      const distance = Math.sqrt(x * x + y * y + z * z);
      if (!batch.details.length) this.#fetch(batch);
      else if (batch.extent <= distance * finest) write(agent, batch.details[0]);
      else if (batch.details[2]) modelled.push({ agent, distance });
      else write(agent, batch.details[1]);
    }
    modelled.sort((a, b) => a.distance - b.distance);
    modelled.forEach(({ agent }, rank) =>
      write(agent, this.#batches[agent.type].details[rank < tier.models ? 2 : 1]),
    );
    for (const batch of this.#batches) for (const each of batch.details) each.upload();
  }

  /** Draws them with the current program. @param {Programs} programs @param {number} ground */
  draw(programs, ground) {
    const { WHEELBASE_SHARE, GEAR_HEIGHT } = this.#tuning;
    for (const { type, isTraffic, details } of this.#batches) {
      if (!details.some((each) => each.mesh.copies)) continue;
      programs.place(type.length, type.length * WHEELBASE_SHARE, ground + GEAR_HEIGHT, +isTraffic);
      for (const each of details) each.mesh.drawCopies();
    }
  }

  /** @param {Batch} batch */
  async #fetch(batch) {
    if (batch.isFetched) return;
    batch.isFetched = true;
    const file = await download(this.#client, `raw/types/${encodeURIComponent(batch.type.name)}.glb`);
    if (!file || !this.#batches.includes(batch)) return;
    const parts = readParts(file);
    batch.details = DETAILS.flatMap((name) => parts[name]?.vertices ?? []).map(
      (each) => new Instances(this.#gl, each),
    );
    if (parts.model?.extras) this.#notify(parts.model.extras.problem);
  }
}
