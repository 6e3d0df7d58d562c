// Turns a world's hour and weather into a frame's light.

/** @import { Sky } from "../lanelife.js" */
/** @import { Shading } from "./shading.js" */
import { clamp } from "../play/vectors.js";

/** `light` is a row of the table of daylight. The rain and the fog ease towards the world's. */
export class Lighting {
  #tuning;
  #time = -Infinity;
  /** @type {number[]} */
  #noon;
  rain = 0;
  fog = 0;

  /** @param {Shading} shading */
  constructor({ tuning }) {
    this.#tuning = tuning;
    this.light = this.#noon = tuning.DAYLIGHT[0][12 * tuning.DAYLIGHT_STEPS];
  }

  /** Whether lamps are lit, and nothing casts a shadow. */
  get isNight() {
    return this.light[this.#tuning.LAMPS_AT] > 0;
  }

  get hasHeadlights() {
    return this.light[this.#tuning.HEADLIGHTS_AT] > 0;
  }

  /**
   * As `outdoors` falls to 0, for the thermal map or a tunnel, it becomes a clear noon.
   * @param {Sky} sky @param {number} hour @param {number} time @param {number} outdoors
   */
  update(sky, hour, time, outdoors) {
    const { DAYLIGHT, DAYLIGHT_STEPS, WEATHER_SECONDS, OVERCAST_AT } = this.#tuning;
    const step = (time - this.#time) / WEATHER_SECONDS;
    this.#time = time;
    this.rain = Math.min(this.rain + clamp(sky.rain - this.rain, -step, step), outdoors);
    this.fog = Math.min(this.fog + clamp(sky.fog - this.fog, -step, step), outdoors);
    // By whole minutes, or the shadows' edges would never stand still.
    const at = (Math.floor(hour * 60) * DAYLIGHT_STEPS) / 60;
    const [clear, overcast] = [0, 1].map((cloud) =>
      mixed(DAYLIGHT[cloud][Math.floor(at)], DAYLIGHT[cloud][Math.floor(at) + 1], at % 1),
    );
    const cloud = Math.min(Math.max(this.rain, this.fog) / OVERCAST_AT, 1);
    const light = mixed(this.#noon, mixed(clear, overcast, cloud), outdoors);
    const length = Math.hypot(...light.slice(0, 3));
    this.light = light.map((value, index) => (index < 3 ? value / length : value));
  }

  /** How much light is lost in a metre, for a camera this high. The air is thinner from above. @param {number} height */
  haze(height) {
    const { HAZE, FOG_HAZE, RAIN_HAZE } = this.#tuning;
    const murk = this.fog ** 2 * FOG_HAZE + this.rain * RAIN_HAZE;
    return HAZE / (1 + height * HAZE * 10) + murk / (1 + height * murk * 2);
  }
}

/** @param {number[]} from @param {number[]} to @param {number} share */
const mixed = (from, to, share) => from.map((value, index) => value + (to[index] - value) * share);
