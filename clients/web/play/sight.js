// Keeps buildings from coming between the camera and what it looks at, as clients/play/sight.py does.

/** @import { MapIndex } from "./map_index.js" */
import { Camera } from "./camera.js";
import { add, radians } from "./vectors.js";

const SAMPLES = 32;
const [TILT_STEP, TILT_STEPS] = [radians(8), 7];

/** The share of the camera's distance, from its target back, that passes through no wall or roof. @param {Camera} camera @param {MapIndex} map */
export function clearShare({ target, ahead, distance }, map) {
  const indoors = map.indoors(
    Array.from({ length: SAMPLES + 1 }, (_, index) => add(target, ahead, (-distance * index) / SAMPLES)),
  );
  const beyond = indoors.indexOf(!indoors[0]);
  return beyond < 0 ? 1 : (beyond - 1) / SAMPLES;
}

/** Tilts the camera by the least that brings its target into sight, if anything does. @param {Camera} camera @param {MapIndex} map */
export function lookOverRoofs(camera, map) {
  for (let step = 0; step <= TILT_STEPS; step++) {
    const tilt = camera.tilt + step * TILT_STEP;
    if (tilt < Math.PI / 2 && clearShare(Object.assign(new Camera(), camera, { tilt }), map) === 1) {
      camera.tilt = tilt;
      return;
    }
  }
}
