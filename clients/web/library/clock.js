// A client's two clocks: its own time, and a smooth estimate of the server's tick.

const SLEW_SECONDS = 1.5; // it runs fast or slow enough to remove its error in this long
const SNAP_SECONDS = 0.3; // a larger error is removed at once
const COAST_SECONDS = 0.6; // with no snapshot for this long, the world stands still

/** The clock of every `now`, in seconds. It is an animation frame's time, divided by 1,000. */
export function monotonic() {
  return performance.now() / 1000;
}

/** Estimates the server's tick from snapshots that arrive unevenly. It changes its speed and does not step. */
export class TickClock {
  #tick = 0;
  #time = 0;
  #ticksPerSecond = 0;
  #slew = 0;

  /** @param {number} now */
  tick(now) {
    return this.#tick + Math.min(now - this.#time, COAST_SECONDS) * (this.#ticksPerSecond + this.#slew);
  }

  /**
   * @param {number} tick
   * @param {number} ticksPerSecond
   * @param {number} now
   */
  observe(tick, ticksPerSecond, now) {
    const error = tick - this.tick(now);
    const isSteady =
      ticksPerSecond === this.#ticksPerSecond && Math.abs(error) < SNAP_SECONDS * ticksPerSecond;
    this.#tick = isSteady ? tick - error : tick;
    this.#slew = isSteady ? error / SLEW_SECONDS : 0;
    this.#time = now;
    this.#ticksPerSecond = ticksPerSecond;
  }
}
