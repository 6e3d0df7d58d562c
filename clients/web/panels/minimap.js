// The minimap, which has the way that the player looks upward. The renderer draws its streets, and this all else.

/** @import { Vector } from "../play/vectors.js" */
/** @import { PlanView } from "../rendering/plan.js" */
/** @import { Session } from "../session/session.js" */
import { onMinimap } from "../play/placement.js";
import { TAU, add, placeOf } from "../play/vectors.js";
import { element, show } from "./dom.js";

const METRES = 440; // across
const MARGIN = 8; // points
const [INK, GLASS, ACCENT, BEACON] = ["#f2f5f8", "#10151c", "#50d8ff", "#4c84ff"];

export class Minimap {
  #session;
  #canvas = /** @type {HTMLCanvasElement} */ (element("minimap"));
  #pen = /** @type {CanvasRenderingContext2D} */ (this.#canvas.getContext("2d"));
  #box = new DOMRect();
  /** As the player has chosen. @type {boolean | undefined} */
  #isWanted;
  /** Each route, relative to its first point. @type {WeakMap<Vector[], Path2D>} */
  #paths = new WeakMap();

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
  }

  toggle() {
    this.#isWanted = Boolean(this.#canvas.hidden);
  }

  /** By default it shows while the player has a body or a game marks a place. The thermal map's legend displaces it. */
  layOut() {
    const { body, game, thermal } = this.#session;
    show(this.#canvas, !thermal && (this.#isWanted ?? (body.car || game.pins.length || game.routes.length)));
    this.#box = this.#canvas.getBoundingClientRect();
    const pixels = Math.round(this.#box.width * devicePixelRatio);
    if (pixels && pixels !== this.#canvas.width) this.#canvas.width = this.#canvas.height = pixels;
  }

  /** Draws it, and returns what the renderer must put under it. @param {number[]} size @returns {PlanView | null} */
  draw([width, height]) {
    const [pen, side, { here: centre, camera, game, agents, body }] = [
      this.#pen,
      this.#box.width,
      this.#session,
    ];
    if (!side) return null;
    const { facing } = camera;
    const place = (/** @type {Vector} */ at) => onMinimap(at, centre, facing, METRES, side, MARGIN);
    pen.resetTransform();
    pen.clearRect(0, 0, this.#canvas.width, this.#canvas.height);
    pen.scale(this.#canvas.width / side, this.#canvas.width / side);
    pen.lineJoin = "round";
    for (const { points, color } of game.routes) this.#route(points, color, side);
    for (const agent of agents) {
      const placed = (agent.owner || agent.beacon) && agent.id !== body.agent && place(placeOf(agent));
      if (placed && !placed.isOutside) this.#dot(placed.spot, 3, agent.owner ? INK : BEACON);
    }
    for (const pin of game.pins) this.#dot(place(pin.pos).spot, 4.5, pin.color);
    const north = place(add(centre, [0, 0, -1e6])).spot;
    Object.assign(pen, {
      fillStyle: INK,
      font: "bold 11px system-ui, sans-serif",
      textAlign: "center",
      textBaseline: "middle",
    });
    pen.fillText("N", north[0], north[1]);
    pen.translate(side / 2, side / 2);
    pen.rotate(facing - (body.car?.heading ?? facing));
    this.#paint(new Path2D("M0-9 6.5 6.5 0 3-6.5 6.5Z"), ACCENT);
    const { left, top } = this.#box;
    return {
      centre,
      facing,
      metres: METRES,
      left: left / width,
      top: top / height,
      width: side / width,
      height: side / height,
    };
  }

  /** @param {Vector[]} points @param {string} color @param {number} side */
  #route(points, color, side) {
    const [pen, [x, , z], { here, camera }] = [this.#pen, points[0], this.#session];
    let path = this.#paths.get(points);
    if (!path) {
      this.#paths.set(points, (path = new Path2D()));
      for (const at of points) path.lineTo(at[0] - x, at[2] - z);
    }
    pen.save();
    pen.translate(side / 2, side / 2);
    pen.rotate(camera.facing - Math.PI);
    pen.scale(side / METRES, side / METRES);
    pen.translate(x - here[0], z - here[2]);
    Object.assign(pen, { strokeStyle: color, lineWidth: (3 * METRES) / side }).stroke(path);
    pen.restore();
  }

  /** @param {number[]} spot @param {number} radius @param {string} color */
  #dot([x, y], radius, color) {
    const path = new Path2D();
    path.arc(x, y, radius, 0, TAU);
    this.#paint(path, color);
  }

  /** @param {Path2D} path @param {string} color */
  #paint(path, color) {
    Object.assign(this.#pen, { fillStyle: color, strokeStyle: GLASS, lineWidth: 2.5 }).stroke(path);
    this.#pen.fill(path);
  }
}
