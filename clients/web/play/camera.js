// The camera, and the projection that it gives each frame. As clients/play/camera.py, but it does not fly.

/** @import { Vector } from "./vectors.js" */
import { add, clamp, dot, forward, levelDistance, radians, scaled, subtract, unit } from "./vectors.js";

const FIELD_OF_VIEW = radians(45); // vertical
const NEAR = 0.3;
const FAR = 40_000;
const NEAR_SHARE = 0.06; // of the height: a farther near plane keeps depth precise from the air
const NEAREST = 4;
const FARTHEST = 3500;
const STEEPEST = radians(89.9);
const SHALLOWEST = radians(2);
const NORTH = Math.PI;
const ARRIVAL_SKEW = radians(7);
const EYE_HEIGHT = 1.6;
const RING_LAG = 50; // m: the most by which the ring's centre trails the target
export const USUAL_DISTANCE = 110;

/** @typedef {"orbit" | "follow" | "map"} Mode */

/** The right, up and backward directions of a view along `ahead`. @param {Vector} ahead */
export function axes([x, y, z]) {
  const level = Math.hypot(x, z);
  return [
    [-z / level, 0, x / level],
    [(-x * y) / level, level, (-z * y) / level],
    [-x, -y, -z],
  ];
}

/** One frame's view: it culls, and converts between the world and the screen. It works on offsets from the eye. */
export class Frustum {
  /** @param {Vector} eye @param {Vector} ahead @param {number[]} size @param {number} near @param {number} scale */
  constructor(eye, ahead, size, near, scale) {
    this.eye = eye;
    this.ahead = ahead;
    this.size = size;
    // An upright screen gets a wider lens, or it would see little to the sides.
    const tall = Math.tan(FIELD_OF_VIEW / 2) * Math.sqrt(Math.max(size[1] / size[0], 1));
    const wide = (tall * size[0]) / size[1];
    // The metres across a pixel, and across a point of `scale` pixels, at a depth of one metre.
    this.pixel = (2 * tall) / size[1];
    this.point = this.pixel * scale;
    const [right, up] = axes(ahead);
    this.matrix = [
      [...scaled(right, 1 / wide), 0],
      [...scaled(up, 1 / tall), 0],
      [...scaled(ahead, (FAR + near) / (FAR - near)), (-2 * FAR * near) / (FAR - near)],
      [...ahead, 0],
    ];
    this.rayAxes = [scaled(right, wide), scaled(up, tall), ahead];
    this.inward = [1, -1].flatMap((side) => [
      unit(add(scaled(ahead, wide), right, side)),
      unit(add(scaled(ahead, tall), up, side)),
    ]);
  }

  /** Whether a sphere at this offset is in view. @param {number} x @param {number} y @param {number} z @param {number} radius */
  sees(x, y, z, radius) {
    for (let index = 0; index < 4; index++) {
      const side = this.inward[index];
      if (side[0] * x + side[1] * y + side[2] * z <= -radius) return false;
    }
    return true;
  }

  /** Whether a box in the world is in view. @param {Vector[]} box Its least and greatest corner. */
  seesBox([low, high]) {
    return this.inward.every((side) => {
      const furthest = side.map((part, axis) => (part > 0 ? high : low)[axis]);
      return dot(side, subtract(furthest, this.eye)) > 0;
    });
  }

  /** A world point's x and y in clip space, and its depth. @param {Vector} point */
  toClip(point) {
    const offset = subtract(point, this.eye);
    return [dot(this.matrix[0], offset), dot(this.matrix[1], offset), dot(this.ahead, offset)];
  }

  /** The ray through a place in the picture, scaled to one metre of depth. @param {number} across @param {number} down */
  ray(across, down) {
    return add(add(this.ahead, this.rayAxes[0], across * 2 - 1), this.rayAxes[1], 1 - down * 2);
  }
}

/** A camera that looks at `target` from `distance` away, `tilt` below the horizon. */
export class Camera {
  target = [0, 0, 0];
  heading = NORTH;
  tilt = radians(20);
  distance = USUAL_DISTANCE;
  /** @type {Mode} */
  mode = "orbit";
  ground = 0; // the land's height under the eye
  room = Infinity; // m that it can get from an agent that it follows, before a wall

  /** @param {Vector} start @param {number} heading */
  static arriving(start, heading) {
    return Object.assign(new Camera(), { target: [...start], heading: heading + ARRIVAL_SKEW });
  }

  get facing() {
    return this.mode === "map" ? NORTH : this.heading;
  }

  get ahead() {
    const tilt = this.mode === "map" ? STEEPEST : this.tilt;
    return add([0, -Math.sin(tilt), 0], forward(this.facing), Math.cos(tilt));
  }

  get eye() {
    return add(
      this.target,
      this.ahead,
      -Math.min(this.distance, this.mode === "follow" ? this.room : Infinity),
    );
  }

  get height() {
    return Math.max(this.eye[1] - this.ground, EYE_HEIGHT);
  }

  /** The place that is reported. It is behind the target, so that the ring's view cone covers the picture. */
  get standpoint() {
    return add(this.target, forward(this.facing), -Math.min(levelDistance(this.target, this.eye), RING_LAG));
  }

  /** The length in metres that sets how fast the camera moves. */
  get scale() {
    return Math.max(this.distance, 20);
  }

  /** The view for a picture of this many pixels, with `scale` pixels to a point. @param {number[]} size */
  frustum(size, scale = 1) {
    const near = Math.max(Math.min(this.height, this.distance) * NEAR_SHARE, NEAR);
    return new Frustum(this.eye, this.ahead, size, near, scale);
  }

  /** @param {number} right @param {number} down */
  turn(right, down) {
    if (this.mode === "map") return;
    this.heading -= right;
    this.tilt = clamp(this.tilt + down, SHALLOWEST, STEEPEST);
  }

  /** Moves it over the ground by these metres. @param {number} right @param {number} ahead */
  move(right, ahead) {
    this.target = add(
      add(this.target, forward(this.facing - Math.PI / 2), right),
      forward(this.facing),
      ahead,
    );
  }

  /** @param {number} factor */
  zoom(factor) {
    this.distance = clamp(this.distance * factor, NEAREST, FARTHEST);
  }

  /** @param {number} ground */
  keepAbove(ground) {
    this.ground = ground;
    const shortfall = ground + EYE_HEIGHT - this.eye[1];
    if (shortfall > 0) {
      this.tilt = Math.asin(Math.min(Math.sin(this.tilt) + shortfall / this.distance, Math.sin(STEEPEST)));
    }
  }
}
