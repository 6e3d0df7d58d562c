// Draws the passes of a frame: land cover, shadows, the scene, and overlays.

/** @import { Agent, Catalog, Client, Sky } from "../lanelife.js" */
/** @import { Camera, Frustum } from "../play/camera.js" */
/** @import { Vector } from "../play/vectors.js" */
/** @import { Part } from "./glb.js" */
/** @import { GL } from "./gpu.js" */
/** @import { ChunkMeshes } from "./map_meshes.js" */
/** @import { Marker } from "./markers.js" */
/** @import { PlanView } from "./plan.js" */
/** @import { Shading, Tier } from "./shading.js" */
import { axes } from "../play/camera.js";
import {
  UP,
  add,
  clamp,
  distance,
  dot,
  forward,
  modulo,
  placeOf,
  scaled,
  subtract,
} from "../play/vectors.js";
import { AgentBatches } from "./agent_batches.js";
import { Barriers } from "./barriers.js";
import { Flashers } from "./flashers.js";
import { Mesh, Programs, Target, Texture } from "./gpu.js";
import { Lighting } from "./lighting.js";
import { MapMeshes } from "./map_meshes.js";
import { Markers } from "./markers.js";
import { Plan } from "./plan.js";

/**
 * What a frame shows, and how.
 * @typedef {object} Frame
 * @property {Camera} camera
 * @property {Frustum} frustum
 * @property {readonly Agent[]} agents
 * @property {Catalog} catalog
 * @property {Tier} tier
 * @property {number} selected An agent's id, or 0.
 * @property {number} thermal From 0 to 1, as is the spotlight.
 * @property {number} spotlight
 * @property {number} time Seconds, for what blinks, spins and ripples.
 * @property {number} tick
 * @property {Sky} sky
 * @property {number} hour
 * @property {Agent | undefined} followed Its headlights light all before it.
 * @property {boolean} underground Only ways and agents show, in the dark.
 * @property {Marker[]} markers
 * @property {Marker | null} glows
 * @property {PlanView | null} plan
 */

export class Renderer {
  #gl;
  #shading;
  #programs;
  #barriers;
  #flashers;
  #plan;
  #sky;
  #plain;
  #rain;
  #textures;
  #targets;
  #uniforms;
  #allocated = { tier: "", size: "" };
  #painted = { middle: [0, 0, 0], revision: -1, time: -Infinity }; // the cover
  /** The chunks in this frame, nearest first, so that little is shaded twice. @type {ChunkMeshes[]} */
  #chunks = [];

  /**
   * @param {GL} gl @param {Shading} shading @param {Record<string, Part>} fixtures @param {Client} client
   * @param {(text: string) => void} notify
   */
  constructor(gl, shading, fixtures, client, notify) {
    const { UNITS, NOISE_SIDE } = shading.tuning;
    const [sky, plain, boom, glow, rain] = ["sky", "plain", "boom", "glow", "rain"].flatMap(
      (name) => fixtures[name].vertices ?? [],
    );
    // Flat values are the same at every corner, and Apple's and Microsoft's drivers are much quicker with the first.
    const provoking = gl.getExtension("WEBGL_provoking_vertex");
    provoking?.provokingVertexWEBGL(provoking.FIRST_VERTEX_CONVENTION_WEBGL);
    this.#gl = gl;
    this.#shading = shading;
    this.#programs = new Programs(gl, shading);
    this.agents = new AgentBatches(gl, shading, client, notify);
    this.map = new MapMeshes(gl, client);
    this.markers = new Markers(gl);
    this.#barriers = new Barriers(gl, shading, boom);
    this.#flashers = new Flashers(gl, shading, glow);
    this.#plan = new Plan(gl, shading, this.#programs, this.map);
    this.#sky = new Mesh(gl, sky);
    this.#plain = new Mesh(gl, plain);
    this.#rain = new Mesh(gl, rain);
    this.lighting = new Lighting(shading);
    this.#textures = {
      noise: new Texture(gl, UNITS.noise_map, gl.REPEAT),
      shadows: new Texture(gl, UNITS.shadow_map),
      cover: new Texture(gl, UNITS.cover_map),
      lanes: new Texture(gl, UNITS.lane_table),
    };
    this.#textures.noise.fill(
      NOISE_SIDE,
      NOISE_SIDE,
      new Uint8Array(NOISE_SIDE ** 2 * 4).map(() => Math.random() * 256),
    );
    this.#textures.noise.makeMipmaps();
    this.#targets = {
      shadows: new Target(gl),
      cover: new Target(gl),
      scene: new Target(gl),
      resolved: new Target(gl),
    };
    this.#uniforms = new Float32Array(shading.frame.bytes / 4);
    gl.bindBufferBase(gl.UNIFORM_BUFFER, 0, gl.createBuffer());
    this.#upload([]);
  }

  /** @param {Uint8Array} pixels */
  setLaneTable(pixels) {
    const width = this.#shading.heat.tableWidth;
    this.#textures.lanes.fill(width, pixels.length / 4 / width, pixels);
  }

  /** @param {Frame} frame */
  draw(frame) {
    const [gl, { camera, frustum, agents, catalog, tier, underground, time }] = [this.#gl, frame];
    this.#allocate(tier, frustum.size);
    this.agents.setCatalog(catalog);
    this.lighting.update(frame.sky, frame.hour, time, underground ? 0 : 1 - frame.thermal);
    this.#programs.isNight = this.lighting.isNight;
    this.#programs.hasEffects = frame.thermal > 0 || frame.spotlight > 0;
    this.agents.fill(agents, frustum, tier, frame.selected, underground, this.lighting.hasHeadlights);
    this.#barriers.fill(this.map.booms, agents, catalog, frustum.eye, time);
    this.#flashers.fill(
      agents,
      catalog.types,
      frustum.eye,
      time % this.#shading.tuning.CLOCK_PERIOD,
      underground,
    );
    for (const chunk of (this.#chunks = [...this.map.chunks]))
      chunk.distance = chunk.geometry.distance(frustum.eye);
    this.#chunks.sort((a, b) => a.distance - b.distance);
    if (frame.plan) this.#plan.refresh(frame.plan.centre, tier, time);
    this.#describe(frame);
    this.#paintCover(frame);
    gl.enable(gl.DEPTH_TEST);
    gl.depthFunc(gl.LEQUAL);
    gl.enable(gl.CULL_FACE);
    if (tier.shadow_side && frame.thermal < 1 && !this.lighting.isNight) this.#castShadows(frame);
    this.#upload(frustum.matrix);
    gl.bindFramebuffer(gl.FRAMEBUFFER, tier.samples ? this.#targets.scene.id : null);
    gl.viewport(0, 0, frustum.size[0], frustum.size[1]);
    gl.clear(gl.DEPTH_BUFFER_BIT | gl.COLOR_BUFFER_BIT);
    const shown = this.#chunks.filter(
      ({ geometry }) => geometry.distance(camera.target) < tier.reach && frustum.seesBox(geometry.box),
    );
    if (underground) this.#drawTunnels(frame, shown);
    else this.#drawScene(frame, shown);
    this.#drawOverlays(frame);
    if (frame.plan) this.#plan.draw(frame.plan, tier);
    if (tier.samples) {
      this.#targets.scene.copyTo(this.#targets.resolved.id); // samples are merged only between like buffers
      this.#targets.resolved.copyTo(null);
    }
    this.markers.sweep();
  }

  /** @param {Tier} tier @param {number[]} size */
  #allocate(tier, size) {
    const [gl, { COVER_MARGIN, COVER_TEXEL }] = [this.#gl, this.#shading.tuning];
    if (this.#allocated.tier === tier.name && this.#allocated.size === size.join()) return;
    if (this.#allocated.tier !== tier.name) {
      const side = 2 ** Math.ceil(Math.log2((2 * tier.reach * COVER_MARGIN) / COVER_TEXEL));
      this.#textures.shadows.makeDepth(tier.shadow_side || 1);
      this.#targets.shadows.into(this.#textures.shadows, tier.shadow_side || 1, gl.DEPTH_ATTACHMENT);
      this.#textures.cover.fill(side, side);
      this.#targets.cover.into(this.#textures.cover, side, gl.COLOR_ATTACHMENT0);
      this.#painted = { middle: [0, 0, 0], revision: -1, time: -Infinity };
    }
    [gl.canvas.width, gl.canvas.height] = size;
    if (tier.samples) {
      this.#targets.scene.allocate(size, Math.min(tier.samples, gl.getParameter(gl.MAX_SAMPLES)));
      this.#targets.resolved.allocate(size, 0);
    }
    this.#allocated = { tier: tier.name, size: size.join() };
  }

  /** Sets fields of the uniform block. @param {Record<string, number | number[]>} fields */
  #set(fields) {
    for (const name in fields) {
      const [value, at] = [fields[name], this.#shading.frame.offsets[name] / 4];
      if (typeof value === "number") this.#uniforms[at] = value;
      else this.#uniforms.set(value, at);
    }
  }

  /** @param {number[][]} projection */
  #upload(projection) {
    this.#set({ projection: byColumn(projection) });
    this.#gl.bufferData(this.#gl.UNIFORM_BUFFER, this.#uniforms, this.#gl.STREAM_DRAW);
  }

  /** @param {Frame} frame */
  #describe({ camera, frustum, tier, time, tick, thermal, spotlight, followed }) {
    const [{ NOISE_PERIOD, HEADLAMP_HEIGHT, CLOCK_PERIOD }, [x, y, z]] = [this.#shading.tuning, frustum.eye];
    const { light, rain, fog } = this.lighting;
    this.#set({
      to_ray: frustum.rayAxes.flatMap((axis) => [...axis, 0]),
      eye: [modulo(x, NOISE_PERIOD), y, modulo(z, NOISE_PERIOD)],
      focus: [camera.target[0] - x, camera.target[2] - z],
      reach: tier.reach,
      haze: this.lighting.haze(camera.height),
      light,
      rain,
      fog,
      beam_ahead: [0, 0, 0],
      time: time % CLOCK_PERIOD,
      screen_point: frustum.point,
      plain: this.map.index.floor - y,
      thermal,
      spotlight,
    });
    const nose = followed ? this.agents.nose(followed) : 0;
    if (followed && nose) {
      const ahead = add(
        scaled(forward(followed.heading), Math.cos(followed.pitch)),
        UP,
        Math.sin(followed.pitch),
      );
      const lamps = add(add(placeOf(followed), ahead, nose), UP, HEADLAMP_HEIGHT);
      this.#set({ beam_from: subtract(lamps, frustum.eye), beam_ahead: ahead });
    }
    new Int32Array(this.#uniforms.buffer)[this.#shading.frame.offsets.tick / 4] = tick % 2 ** 30;
  }

  /** Draws one part of some chunks, with the current program. @param {Frame} frame @param {string} part @param {ChunkMeshes[]} chunks */
  #drawChunks({ camera, frustum: { eye }, tier, thermal }, part, chunks) {
    const { DETAILS, SIGNALS, SIGNAL_REACH } = this.#shading.tuning;
    let reach = DETAILS.includes(part) ? tier.detail_reach * +(thermal < 1) : Infinity;
    if (part === "glows") reach = tier.light_reach;
    if (SIGNALS.includes(part))
      reach = Math.min(reach, Math.sqrt(Math.max(SIGNAL_REACH ** 2 - camera.height ** 2, 0)));
    for (const chunk of chunks) {
      const mesh = chunk.distance < reach && chunk.meshes.get(part);
      if (!mesh) continue;
      const { corner } = chunk.geometry;
      this.#programs.place(corner[0] - eye[0], -eye[1], corner[2] - eye[2], chunk.firstLane);
      mesh.draw();
    }
  }

  /** @param {Frame} frame */
  #paintCover(frame) {
    const [gl, { camera, frustum, tier, time }] = [this.#gl, frame];
    const { COVER_MARGIN, COVER_SECONDS } = this.#shading.tuning;
    const half = tier.reach * COVER_MARGIN;
    const isOutdated =
      this.#painted.revision !== this.map.revision && time - this.#painted.time > COVER_SECONDS;
    const repaint =
      isOutdated ||
      [0, 2].some((axis) => Math.abs(camera.target[axis] - this.#painted.middle[axis]) > half - tier.reach);
    if (repaint) {
      const texel = (2 * half) / this.#targets.cover.size[0];
      this.#painted = {
        middle: camera.target.map((at) => Math.round(at / texel) * texel),
        revision: this.map.revision,
        time,
      };
    }
    const [x, , z] = subtract(this.#painted.middle, frustum.eye);
    this.#set({ cover_corner: [x - half, z - half], cover_scale: 0.5 / half });
    if (!repaint) return;
    this.#upload(frustum.matrix);
    this.#targets.cover.bind();
    gl.clear(gl.COLOR_BUFFER_BIT);
    gl.enable(gl.BLEND);
    gl.blendEquation(gl.MAX);
    this.#programs.use("cover", tier);
    this.#drawChunks(frame, "cover", this.#chunks);
    gl.blendEquation(gl.FUNC_ADD);
    gl.disable(gl.BLEND);
  }

  /** @param {Frame} frame */
  #castShadows(frame) {
    const [gl, { camera, frustum, tier }] = [this.#gl, frame];
    const { USUAL_SHADOW_SIDE, FINEST_SHADOW, WIDEST_SHADOW, SHADOW_STEP, SHADOW_DEPTH, SHADOW_CASTERS } =
      this.#shading.tuning;
    const seen =
      ((camera.height * 2 + distance(camera.target, frustum.eye)) * tier.shadow_side) / USUAL_SHADOW_SIDE;
    const wanted = clamp(seen, tier.shadow_side * FINEST_SHADOW, WIDEST_SHADOW);
    const half = SHADOW_STEP ** Math.ceil(Math.log(wanted) / Math.log(SHADOW_STEP));
    const texel = (2 * half) / tier.shadow_side;
    const middle = add(
      camera.target,
      forward(camera.facing),
      half * 0.4 * Math.hypot(frustum.ahead[0], frustum.ahead[2]),
    );
    const rows = axes(scaled(this.lighting.light.slice(0, 3), -1)).map((axis, index) => {
      const snapped = Math.round(dot(axis, middle) / texel) * texel - dot(axis, frustum.eye);
      return [...axis, -snapped].map((value) => value / (index < 2 ? half : -SHADOW_DEPTH));
    });
    const matrix = [...rows, [0, 0, 0, 1]];
    this.#set({ to_shadow: byColumn(matrix), shadow_texel: texel });
    this.#upload(matrix);
    this.#targets.shadows.bind();
    gl.clear(gl.DEPTH_BUFFER_BIT);
    gl.enable(gl.POLYGON_OFFSET_FILL);
    gl.polygonOffset(1, 2);
    const near = this.#chunks.filter(({ geometry }) => geometry.distance(middle) < half * Math.SQRT2);
    this.#programs.use("solid", tier, true);
    for (const part of SHADOW_CASTERS) this.#drawChunks(frame, part, near);
    this.#drawAgents(frame, true);
    gl.disable(gl.POLYGON_OFFSET_FILL);
  }

  /** @param {Frame} frame @param {boolean} depth */
  #drawAgents({ tier, camera, underground }, depth) {
    this.#programs.use("agent", tier, depth);
    this.agents.draw(this.#programs, camera.ground);
    if (!underground) this.#barriers.draw(this.#programs);
  }

  /** @param {Frame} frame @param {ChunkMeshes[]} shown */
  #drawScene(frame, shown) {
    const [gl, programs, { tier, frustum }] = [this.#gl, this.#programs, frame];
    this.#drawAgents(frame, false);
    this.agents.drawExtras("signs", () => programs.use("sign", tier));
    for (const [shader, part] of this.#shading.tuning.SCENERY) {
      programs.use(shader, tier);
      this.#drawChunks(frame, part, shown);
    }
    gl.depthRange(1, 1); // behind all else
    programs.use("solid", tier);
    this.#drawChunks(frame, "cutting_masks", shown);
    gl.depthRange(0, 1);
    gl.colorMask(false, false, false, false);
    programs.use("solid", tier, true);
    this.#drawChunks(frame, "cutting_masks", shown);
    gl.colorMask(true, true, true, true);
    programs.use("ground", tier);
    this.#drawChunks(frame, "terrain", shown);
    programs.place(0, this.map.index.floor - frustum.eye[1], 0, -1);
    this.#plain.draw();
    programs.use("sky", tier);
    this.#sky.draw();
    this.#drawLightsAndRain(frame, shown);
  }

  /** @param {Frame} frame @param {ChunkMeshes[]} shown */
  #drawLightsAndRain(frame, shown) {
    const [gl, programs, { tier }] = [this.#gl, this.#programs, frame];
    gl.disable(gl.CULL_FACE);
    gl.depthMask(false);
    gl.enable(gl.BLEND);
    gl.blendFunc(gl.ONE_MINUS_DST_COLOR, gl.ONE);
    if (this.lighting.isNight) {
      programs.use("lantern", tier);
      this.#drawChunks(frame, "glows", shown);
    }
    this.agents.drawExtras("lights", () => programs.use("lights", tier));
    if (!this.lighting.rain) return;
    gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
    programs.use("rain", tier);
    this.#rain.draw(tier.rain_share);
  }

  /** @param {Frame} frame @param {ChunkMeshes[]} shown */
  #drawTunnels(frame, shown) {
    this.#drawAgents(frame, false);
    this.#programs.use("surface", frame.tier);
    for (const part of ["tunnels", "surfaces"]) this.#drawChunks(frame, part, shown);
  }

  /** From the street, markers lie on the ground, and from above they show through houses. @param {Frame} frame */
  #drawOverlays({ camera, frustum, tier, markers, glows }) {
    const [gl, programs, { ROOFTOPS, MARKER_LIFT }] = [this.#gl, this.#programs, this.#shading.tuning];
    /** @param {string} shader @param {Marker} marker */
    const draw = (shader, { mesh, place }) => {
      const [x, y, z] = subtract(add(place, UP, MARKER_LIFT), frustum.eye);
      programs.use(shader, tier);
      programs.place(x, y, z);
      mesh.draw();
    };
    gl.disable(gl.DEPTH_TEST);
    gl.disable(gl.CULL_FACE);
    gl.enable(gl.BLEND);
    gl.blendFunc(gl.ONE_MINUS_DST_COLOR, gl.ONE);
    if (glows) draw("glow", glows);
    gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
    if (camera.height <= ROOFTOPS) gl.enable(gl.DEPTH_TEST);
    gl.depthMask(false);
    for (const marker of markers) draw("marker", marker);
    if (this.#flashers.mesh.copies) {
      gl.enable(gl.DEPTH_TEST);
      programs.use("flasher", tier);
      this.#flashers.mesh.drawCopies();
    }
    gl.depthMask(true);
    gl.disable(gl.DEPTH_TEST);
    gl.disable(gl.BLEND);
  }
}

/** @param {Vector[]} rows */
const byColumn = (rows) => [0, 1, 2, 3].flatMap((column) => rows.map((row) => row[column]));
