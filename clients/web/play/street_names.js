// Chooses the streets' names that a view from above has room for, as clients/play/street_names.py does.

/** @import { Frustum } from "./camera.js" */
/** @import { MapIndex } from "./map_index.js" */
import { onScreen } from "./placement.js";
import { add, forward, modulo } from "./vectors.js";

const FROM_ABOVE = -0.94; // the most that the view's direction may rise
const METRES_A_POINT = [Infinity, 2.2, 0.5]; // up to which a street of each rank is named
const [LETTER, WIDE_LETTERS_FROM] = [7, 0x2e80]; // points; and the first letter that is twice as wide
const [CELL, REPEAT] = [12, 320]; // points: of the grid that names keep apart on, and between two of one name
const [MOST_TRIED, MOST_NAMES] = [300, 60];

/** The middle is in points, and the angle is clockwise. @typedef {{text: string, x: number, y: number, angle: number}} Name */

/**
 * The names on a screen of this many points, main roads first. A view from the side has none.
 * @param {MapIndex} map @param {Frustum} frustum @param {number[]} size
 */
export function streetNames(map, frustum, size) {
  /** @type {Name[]} */
  const names = [];
  const taken = new Set();
  for (const name of frustum.ahead[1] > FROM_ABOVE ? [] : candidates(map, frustum, size)) {
    const { text, x, y, angle } = name;
    if (names.some((each) => each.text === text && Math.hypot(each.x - x, each.y - y) < REPEAT)) continue;
    const letters = [...text].reduce(
      (sum, each) => sum + 1 + +((each.codePointAt(0) ?? 0) >= WIDE_LETTERS_FROM),
      0,
    );
    const steps = Math.ceil((letters * LETTER) / CELL / 2);
    const cells = Array.from({ length: 2 * steps + 1 }, (_, index) => [
      Math.floor(x / CELL + Math.cos(angle) * (index - steps)),
      Math.floor(y / CELL + Math.sin(angle) * (index - steps)),
    ]);
    if (cells.some((cell) => taken.has(cell.join())) || names.length >= MOST_NAMES) continue;
    for (const [column, row] of cells)
      for (const right of [-1, 0, 1])
        for (const down of [-1, 0, 1]) taken.add(`${column + right},${row + down}`);
    names.push(name);
  }
  return names;
}

/**
 * Those in view, in an order that stays the same as the camera moves.
 * @param {MapIndex} map @param {Frustum} frustum @param {number[]} size
 */
function candidates(map, frustum, size) {
  const chunks = map.geometries.filter(({ box }) => frustum.seesBox(box)).map(({ chunk }) => chunk);
  const found = [];
  for (const { streets, streetNames, corner } of chunks.sort(
    (a, b) => a.key[0] - b.key[0] || a.key[1] - b.key[1],
  )) {
    for (const street of streets) {
      const point = [corner[0] + street.x, 0, corner[1] + street.z];
      point[1] = map.ground(point);
      const [across, up, depth] = frustum.toClip(point);
      const reach = METRES_A_POINT[Math.min(street.rank, METRES_A_POINT.length - 1)];
      if (Math.max(Math.abs(across), Math.abs(up)) >= depth || depth * frustum.point >= reach) continue;
      const [x, y] = onScreen(frustum, point, size, [0, 0]).spot;
      const ahead = frustum.toClip(add(point, forward(street.heading)));
      const turn = Math.atan2(
        (up / depth - ahead[1] / ahead[2]) * size[1],
        (ahead[0] / ahead[2] - across / depth) * size[0],
      );
      const angle = modulo(turn + Math.PI / 2, Math.PI) - Math.PI / 2;
      found.push({ text: streetNames[street.name], x, y, angle, rank: street.rank });
    }
  }
  return found.sort((a, b) => a.rank - b.rank).slice(0, MOST_TRIED);
}
