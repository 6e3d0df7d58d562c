// Sorts the agents in view by mesh, so that each mesh is one instanced draw.

/** @import { Agent, Catalog, Client, TypeInfo } from "../lanelife.js" */
/** @import { Frustum } from "../play/camera.js" */
/** @import { GL, Programs } from "./gpu.js" */
/** @import { Shading, Tier } from "./shading.js" */
import { download } from "../download.js";
import { Footing, Show } from "../lanelife.js";
import { readParts } from "./glb.js";
import { Instances } from "./instances.js";

const DETAILS = ["coarse", "fine", "model"];
const EXTRAS = ["lights", "signs"];
const [ALL_LAMPS, TAIL_LAMPS, NO_LAMPS] = [0, 1, 2];

/** Which of an agent's lamps are on after dark. @param {Agent} agent */
function lampsOf({ footing, consist, id }) {
  if (footing === Footing.PROP || footing === Footing.PARKED) return NO_LAMPS;
  return consist && consist !== id ? TAIL_LAMPS : ALL_LAMPS;
}

/** What a sign can show of a line's number, as four bytes. @param {string} line */
const lettersOf = (line) =>
  [...line.replace(/[^0-9A-Za-z]/g, "").slice(0, 4)].reduceRight(
    (word, each) => (word << 8) | each.charCodeAt(0),
    0,
  );

/** A type's meshes, which are fetched when they are first needed. */
class Batch {
  isFetched = false;
  /** By level of detail. @type {Instances[]} */
  details = [];
  /** Those of EXTRAS that it has. @type {Record<string, Instances | undefined>} */
  extras = {};
  /** Its details and its extras. @type {Instances[]} */
  all = [];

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
      if (!this.#batches.includes(batch)) for (const each of batch.all) each.mesh.delete();
    }
  }

  /**
   * Culls the agents and uploads their instances.
   * @param {readonly Agent[]} agents @param {Frustum} frustum @param {Tier} tier
   * @param {number} selected An agent's id, or a consist's.
   * @param {boolean} underground
   * @param {boolean} lit Whether vehicles have their lights on.
   */
  fill(agents, frustum, tier, selected, underground, lit) {
    const { SHADOW_MARGIN, BEAM_MARGIN, SIGN_REACH, SEED_MIXER } = this.#tuning;
    const [eyeX, eyeY, eyeZ] = frustum.eye;
    const finest = frustum.pixel * tier.fine_pixels;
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
      words[at + 9] =
        (agent.alpha * 255) | (agent.show << 8) | (isSelected ? 0xff0000 : 0) | (lampsOf(agent) << 24);
      return at;
    };
    this.drawn = 0;
    for (const agent of agents) {
      const batch = this.#batches[agent.type];
      const x = agent.x - eyeX;
      const y = agent.y - eyeY;
      const z = agent.z - eyeZ;
      const isVisible = agent.show & Show.HIDDEN ? underground : !underground || y < 0;
      const distance = Math.sqrt(x * x + y * y + z * z);
      if (!batch || !isVisible || (agent.footing === Footing.PARKED && distance >= tier.parked_reach))
        continue;
      const lights = lit && distance < tier.light_reach && lampsOf(agent) !== NO_LAMPS && batch.extras.lights;
      if (lights && frustum.sees(x, y, z, batch.extent + BEAM_MARGIN)) write(agent, lights);
      if (!frustum.sees(x, y, z, batch.extent + SHADOW_MARGIN)) continue;
      if (batch.details.length) this.drawn++;
      const signs = agent.line && distance < SIGN_REACH && lettersOf(agent.line) && batch.extras.signs;
      if (signs) {
        const at = write(agent, signs);
        signs.words[at + 8] = lettersOf(agent.line);
      }
      if (!batch.details.length) this.#fetch(batch);
      else if (batch.extent <= distance * finest) write(agent, batch.details[0]);
      else if (batch.details[2]) modelled.push({ agent, distance });
      else write(agent, batch.details[1]);
    }
    modelled.sort((a, b) => a.distance - b.distance);
    modelled.forEach(({ agent }, rank) =>
      write(agent, this.#batches[agent.type].details[rank < tier.models ? 2 : 1]),
    );
    for (const batch of this.#batches) for (const each of batch.all) each.upload();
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

  /** Draws one of EXTRAS, if any agent has it. @param {string} name @param {() => void} useProgram */
  drawExtras(name, useProgram) {
    const meshes = this.#batches
      .flatMap(({ extras }) => extras[name]?.mesh ?? [])
      .filter((mesh) => mesh.copies);
    if (meshes.length) useProgram();
    for (const mesh of meshes) mesh.drawCopies();
  }

  /** How far ahead of an agent's middle its headlights are, or 0 if it has none that are on. @param {Agent} agent */
  nose(agent) {
    const batch = this.#batches[agent.type];
    return batch?.extras.lights && lampsOf(agent) === ALL_LAMPS ? batch.type.length / 2 : 0;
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
    batch.all = [...batch.details];
    for (const name of EXTRAS) {
      const { vertices } = parts[name];
      if (vertices) batch.all.push((batch.extras[name] = new Instances(this.#gl, vertices)));
    }
    if (parts.model?.extras) this.#notify(parts.model.extras.problem);
  }
}
