// One user's session in the page: it ties a client to the picture, the camera, the player's body and the sound.

/** @import { Agent, Client } from "../lanelife.js" */
/** @import { Camera } from "../play/camera.js" */
/** @import { Pedals } from "../play/car.js" */
/** @import { Selection } from "../play/picking.js" */
/** @import { Vector } from "../play/vectors.js" */
/** @import { Part } from "../rendering/glb.js" */
/** @import { GL } from "../rendering/gpu.js" */
/** @import { PlanView } from "../rendering/plan.js" */
/** @import { Shading, Tier } from "../rendering/shading.js" */
/** @import { Movement } from "./camera_controller.js" */
import { monotonic } from "../lanelife.js";
import { Heat } from "../play/heat.js";
import { pick } from "../play/picking.js";
import { clamp, distance, placeOf } from "../play/vectors.js";
import { Renderer } from "../rendering/renderer.js";
import { CameraController } from "./camera_controller.js";
import { Game } from "./game.js";
import { PlayerBody } from "./player_body.js";
import { Quality } from "./quality.js";
import { Sound } from "./sound.js";

const SWITCH_SECONDS = 0.35; // for the thermal map and the spotlight
const HALO_SHARE = 0.6; // of the selected agent's length
const MOST_GOALS = 16;
const ROUTE_LAG = 30; // m; a route that begins further away is of the agent that was selected before
const HORN_SECONDS = 0.5; // between two, which a server allows
const HEAT_SECONDS = 0.5; // between two indexings of a map that is arriving

export class Session {
  /** Of this frame. @type {readonly Agent[]} */
  agents = [];
  /** @type {Selection | null} */
  selection = null;
  thermal = false;
  heat = new Heat([]);
  tick = 0;
  #effects = { thermal: 0, spotlight: 0, time: 0 };
  /** @type {Tier | undefined} */
  #toldTier;
  #nextHorn = 0;
  /** What the lane table was made from. @type {{geometries?: unknown, indexed: number, traffic?: unknown, strip?: unknown}} */
  #tabled = { indexed: -Infinity };
  /** @type {ReturnType<Heat["halos"]>} */
  #halos = [];
  #newRenderer;

  /**
   * @param {Client} client One that has been welcomed.
   * @param {GL} gl @param {Shading} shading @param {Record<string, Part>} fixtures
   * @param {{pos?: Vector, quality?: string}} wishes @param {(text: string) => void} notify
   */
  constructor(client, gl, shading, fixtures, wishes, notify) {
    this.client = client;
    this.shading = shading;
    this.notify = notify;
    this.#newRenderer = () => new Renderer(gl, shading, fixtures, client, notify);
    this.renderer = this.#newRenderer();
    this.quality = new Quality(gl, shading.tiers, wishes.quality);
    this.body = new PlayerBody(this);
    this.game = new Game(this);
    this.sound = new Sound(this);
    this.controller = new CameraController(this);
    this.controller.arrive(wishes.pos ?? client.welcome?.start ?? [0, 0, 0], client.welcome?.heading ?? 0);
    this.frustum = this.camera.frustum([1, 1]);
    client.on("horn", ({ player, pos }) => player !== client.welcome?.player && this.sound.horn(pos));
    client.on("refused", ({ reason }) => notify(reason));
    client.on("welcome", ({ resumed }) => resumed || (this.#toldTier = undefined));
  }

  /** @returns {Camera} */
  get camera() {
    return this.controller.camera;
  }

  get map() {
    return this.renderer.map.index;
  }

  get isAdmin() {
    return this.client.welcome?.role === "admin";
  }

  /** Where the player's body is, or else what the camera looks at. @returns {Vector} */
  get here() {
    return this.body.pos ?? this.camera.target;
  }

  /** Starts afresh, after the browser has taken the GPU away and given it back. */
  renewRenderer() {
    this.renderer = this.#newRenderer();
    this.#tabled = { indexed: -Infinity };
  }

  /** Advances to `now`, for a canvas of this many points. @param {Movement} movement @param {Pedals} pedals @param {number} seconds @param {number} now @param {number[]} points */
  update(movement, pedals, seconds, now, points) {
    const { client, body, controller } = this;
    this.#followTier(seconds);
    this.renderer.map.update();
    this.agents = client.agents(now);
    const wasIn = body.followed;
    body.update(pedals, seconds, now);
    if (body.followed && body.followed !== wasIn) {
      this.selection = null;
      controller.setMode("follow");
    }
    if (this.selection?.agent && !client.agent(this.selection.agent)) this.selection = null;
    controller.move(body.followed ? { right: 0, ahead: 0 } : movement, seconds);
    const pixels = this.quality.pixels(points);
    this.frustum = this.camera.frustum(pixels, pixels[1] / points[1]);
    client.move(body.pos ?? this.camera.standpoint, this.camera.facing);
    if (client.link === "connected") this.tick = Math.floor(client.tickAt(now));
    this.game.update(seconds);
    this.sound.update();
    const [effects, step] = [this.#effects, seconds / SWITCH_SECONDS];
    effects.thermal = clamp(effects.thermal + (this.thermal ? step : -step), 0, 1);
    effects.spotlight = clamp(effects.spotlight + (this.#isSpotlit ? step : -step), 0, 1);
    effects.time += seconds;
    this.#measureHeat(now);
  }

  /** @param {PlanView | null} plan */
  draw(plan) {
    const { camera, frustum, agents, tick, client, renderer } = this;
    const followed = client.agent(this.controller.followed);
    const glows = this.#effects.thermal && this.#halos.length;
    renderer.draw({
      ...this.#effects,
      camera,
      frustum,
      agents,
      tick,
      plan,
      followed,
      sky: client.sky,
      hour: client.hour(),
      catalog: client.catalog,
      tier: this.quality.tier,
      selected: this.selection?.agent ?? 0,
      underground: Boolean(followed && this.map.isInTunnel(placeOf(followed))),
      markers: [...this.#gameMarkers(), ...this.#selectionMarkers()],
      glows: glows ? renderer.markers.glows(this.#halos, this.shading.heat.haloRadius) : null,
    });
  }

  /** Selects what is at these shares of the picture. @param {number} across @param {number} down */
  selectAt(across, down) {
    this.selection = pick(
      this.frustum,
      this.frustum.ray(across, down),
      this.agents,
      this.client.catalog.types,
      this.map,
    );
  }

  /** The player hears their own at once, and not after a round trip. */
  soundHorn() {
    if (!this.body.car || monotonic() < this.#nextHorn) return;
    this.#nextHorn = monotonic() + HORN_SECONDS;
    this.game.send("player.horn");
    this.sound.horn(this.body.car.pos);
  }

  get #isSpotlit() {
    return this.selection !== null && this.selection.agent !== this.controller.followed;
  }

  /** Tells the server of a new tier. One that the player chose also caps their ring. @param {number} seconds */
  #followTier(seconds) {
    const { client, quality } = this;
    if (!this.renderer.map.scenery.pending) quality.measure(seconds);
    if (this.#toldTier === quality.tier) return;
    const { name, agent_range, reach } = (this.#toldTier = quality.tier);
    client.setView({ range: agent_range, mapReach: reach });
    if (quality.chosen && client.welcome?.player != null)
      this.game.send("player.ring", { policy: { tier: name } });
  }

  /** @param {number} now */
  #measureHeat(now) {
    const [strip, tabled, { geometries }] = [this.selection?.strip, this.#tabled, this.map];
    if (!this.#effects.thermal && !strip && !tabled.strip) return;
    const traffic = this.client.watch("lane_traffic");
    const isNewMap = tabled.geometries !== geometries && now - tabled.indexed > HEAT_SECONDS;
    if (!isNewMap && tabled.traffic === traffic && tabled.strip === strip) return;
    if (isNewMap) this.heat = new Heat(geometries);
    Object.assign(tabled, { traffic, strip }, isNewMap && { geometries, indexed: now });
    this.heat.measure(traffic);
    this.#halos = this.heat.halos();
    this.renderer.setLaneTable(this.heat.table(this.heat.members(strip), this.shading.heat.tableWidth));
  }

  #gameMarkers() {
    const [{ markers }, here] = [this.renderer, this.here];
    const goals = this.game.pins
      .filter((pin) => pin.isOnGround)
      .sort((a, b) => distance(a.pos, here) - distance(b.pos, here));
    return [
      ...this.game.routes.map(({ points, color }) => markers.route(points, color)),
      ...goals.slice(0, MOST_GOALS).map(({ pos, color }) => markers.goal(pos, color)),
    ];
  }

  #selectionMarkers() {
    const [{ markers }, agent] = [this.renderer, this.client.agent(this.selection?.agent ?? 0)];
    if (!agent) return [];
    const { length, width } = this.client.catalog.types[agent.type];
    const points = this.client.watch("lab.route", { agent: agent.id }, 0.25)?.points ?? [];
    return [
      ...(points.length > 1 && distance(points[0], placeOf(agent)) < ROUTE_LAG
        ? [markers.route(points)]
        : []),
      ...(this.#isSpotlit ? [markers.halo(placeOf(agent), Math.max(length, width) * HALO_SHARE + 1)] : []),
    ];
  }
}
