// Simulates a player on foot, as clients/play/walker.py does.

/** @import { Pedals } from "./car.js" */
import { Car, SWING_RATE } from "./car.js";
import { clamp } from "./vectors.js";

const [WALK, RUN] = [1.8, 6]; // m/s
const BACKWARDS = 0.6; // a share of those
const STRIDE_ACCEL = 14; // m/s²

/** The throttle walks, and with the handbrake runs. */
export class Walker extends Car {
  /** @override @protected @param {Pedals} pedals @param {number} seconds */
  control({ throttle, steer, handbrake }, seconds) {
    const pace = Math.min(handbrake ? RUN : WALK, this.handling.topSpeed);
    const [wanted, most] = [throttle * pace * (throttle > 0 ? 1 : BACKWARDS), STRIDE_ACCEL * seconds];
    this.speed += clamp(wanted - this.speed, -most, most);
    this.drift = 0;
    this.swing = steer * SWING_RATE * seconds;
  }
}
