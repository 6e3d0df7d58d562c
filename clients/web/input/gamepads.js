// Reads game controllers, in the standard layout.

import { clamp } from "../play/vectors.js";

const DEAD_ZONE = 0.15;
const BUTTONS = [
  "a",
  "b",
  "x",
  "y",
  "lb",
  "rb",
  "lt",
  "rt",
  "back",
  "start",
  "ls",
  "rs",
  "up",
  "down",
  "left",
  "right",
];

/** The sticks, triggers and held buttons of every controller, as one. */
export class Gamepads {
  /** The left stick's right and down, then the right stick's. */
  axes = [0, 0, 0, 0];
  throttle = 0;
  /** @type {Set<string>} */
  held = new Set();
  #hasSeenOne = false;

  constructor() {
    addEventListener("gamepadconnected", () => (this.#hasSeenOne = true));
  }

  /** Reads them, and returns the names of the buttons that have gone down. */
  poll() {
    const pads = this.#hasSeenOne
      ? navigator.getGamepads().flatMap((pad) => (pad?.mapping === "standard" ? [pad] : []))
      : [];
    const sum = (/** @type {(pad: Gamepad) => number} */ read) =>
      clamp(
        pads.reduce((total, pad) => total + read(pad), 0),
        -1,
        1,
      );
    const before = this.held;
    this.axes = this.axes.map((_, axis) => sum((pad) => live(pad.axes[axis])));
    this.throttle = sum((pad) => live(pad.buttons[7].value) - live(pad.buttons[6].value));
    this.held = new Set(BUTTONS.filter((_, index) => pads.some((pad) => pad.buttons[index]?.pressed)));
    return [...this.held].filter((name) => !before.has(name));
  }
}

/** A reading without its dead zone, which still reaches 1. @param {number} value */
const live = (value) => (value - clamp(value, -DEAD_ZONE, DEAD_ZONE)) / (1 - DEAD_ZONE);
