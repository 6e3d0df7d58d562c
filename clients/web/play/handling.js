// How a type drives in a player's hands, as clients/play/handling.py has it.

/** @import { TypeInfo } from "../lanelife.js" */
import { clamp } from "./vectors.js";

const GRAVITY = 9.81;
const USUAL_TOP_SPEED = 45; // m/s
const OVER_TYPE = 1.3; // times the type's `max`
const CAR_VOLUME = 12; // m³
const CAR_ACCEL = 6.5; // m/s²

/** @typedef {ReturnType<typeof handlingOf>} Handling */

/** What the type's `handling` component says, and for the rest what its size suggests. @param {TypeInfo} type @param {number} speedLimit */
export function handlingOf(type, speedLimit) {
  const given = type.components.handling;
  const fastest = number(type.components.ambientRole?.max);
  const bulk = Math.max((type.length * type.width * type.height) / CAR_VOLUME, 1);
  return {
    topSpeed: Math.min(
      number(given?.topSpeed) ?? (fastest ? fastest * OVER_TYPE : USUAL_TOP_SPEED),
      speedLimit,
    ),
    accel: number(given?.accel) ?? CAR_ACCEL / Math.sqrt(bulk),
    brake: number(given?.brake) ?? 11 / bulk ** 0.25,
    grip: number(given?.grip) ?? GRAVITY * clamp(type.width / type.height, 0.65, 1.3),
    turnRadius: number(given?.turnRadius) ?? 1.15 * type.length,
  };
}

/** @param {unknown} value */
const number = (value) => (typeof value === "number" && value > 0 ? clamp(value, 0.1, 200) : undefined);
