// Moves the camera: by the keys, or after an agent or a player.

/** @import { Mode } from "../play/camera.js" */
/** @import { Session } from "./session.js" */
import { Camera, USUAL_DISTANCE } from "../play/camera.js";
import { Chase, GLIDE_SECONDS } from "../play/chase.js";
import { lookOverRoofs } from "../play/sight.js";
import { add, distance, eased, least, placeOf, subtract } from "../play/vectors.js";

const CLIMB_SECONDS = 0.3;
const MAP_DISTANCE = 700;

/** What the held keys and the gamepad ask of the camera, in its own lengths a second. @typedef {{right: number, ahead: number}} Movement */

export class CameraController {
  camera = new Camera();
  followed = 0; // an agent
  /** A player. @type {number | null} */
  watched = null;
  #session;
  /** @type {Chase | null} */
  #chase = null;
  /** Where the camera arrived, and the map that it has since made room for. @type {{placing?: string, map?: unknown}} */
  #arrival = {};

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
  }

  /** @param {number[]} start @param {number} heading */
  arrive(start, heading) {
    this.camera = Camera.arriving(start, heading);
    this.#arrival = { placing: this.#placing };
  }

  get #placing() {
    const { target, heading, distance, mode } = this.camera;
    return [target[0], target[2], heading, distance, mode].join();
  }

  /** @param {Mode} mode */
  setMode(mode) {
    const [camera, { selection, body, agents }] = [this.camera, this.#session];
    this.watched = null;
    if (mode === "follow") {
      this.follow(
        selection?.agent ||
          body.followed ||
          least(agents, (each) => distance(placeOf(each), camera.target))?.id ||
          0,
      );
      return;
    }
    if (mode === "map") camera.distance = Math.max(camera.distance, MAP_DISTANCE);
    else if (camera.mode === "map") camera.distance = USUAL_DISTANCE;
    this.followed = 0;
    camera.mode = mode;
  }

  /** @param {number} id */
  follow(id) {
    const { client } = this.#session;
    const agent = client.agent(id);
    if (!agent) return this.#session.notify("There is nothing here to follow");
    this.followed = id;
    this.#chase = new Chase(this.camera, agent, client.catalog.types[agent.type]);
  }

  /** @param {number} player */
  watch(player) {
    if (this.camera.mode === "map") this.camera.distance = USUAL_DISTANCE;
    this.camera.mode = "follow";
    this.followed = 0;
    this.watched = player;
  }

  /** @param {Movement} movement @param {number} seconds */
  move({ right, ahead }, seconds) {
    const [camera, { map, body }] = [this.camera, this.#session];
    if (camera.mode === "follow" && (right || ahead)) this.setMode("orbit");
    if (camera.mode === "follow") {
      this.#follow(seconds);
    } else if (body.pos) {
      camera.target = body.pos;
    } else {
      camera.move(right * camera.scale * seconds, ahead * camera.scale * seconds);
      camera.target[1] += (map.ground(camera.target) - camera.target[1]) * eased(seconds, CLIMB_SECONDS);
    }
    if (this.#arrival.map !== map.geometries && this.#arrival.placing === this.#placing) {
      this.#arrival.map = map.geometries;
      camera.target[1] = map.ground(camera.target);
      lookOverRoofs(camera, map);
    }
    camera.keepAbove(
      Math.min(map.ground(camera.eye), camera.mode === "follow" ? camera.target[1] - 1 : Infinity),
    );
  }

  /** @param {number} seconds */
  #follow(seconds) {
    const [camera, { client }] = [this.camera, this.#session];
    const agent = client.agent(this.followed);
    if (agent)
      return this.#chase?.move(camera, agent, client.catalog.types[agent.type], seconds, this.#session.map);
    if (!client.players.has(this.watched ?? 0)) return this.setMode("orbit");
    // It moves towards the watched player, and follows their body once that is in the stream.
    /** @type {{id: number, pos: number[], body: number | null}[]} */
    const observers = client.watch("observers", {}, 0.2) ?? [];
    const observer = observers.find((each) => each.id === this.watched);
    if (observer?.body && client.agent(observer.body)) this.follow(observer.body);
    else if (observer)
      camera.target = add(
        camera.target,
        subtract(observer.pos, camera.target),
        eased(seconds, GLIDE_SECONDS),
      );
  }
}
