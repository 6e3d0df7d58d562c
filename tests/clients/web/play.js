// Runs the page's `play` modules on the cases that come on standard input, and prints what they give.
import { readFileSync } from "node:fs";
import { Replica } from "../../../clients/web/lanelife.js";
import { doorPlace, nearestVehicle } from "../../../clients/web/play/boarding.js";
import { Camera } from "../../../clients/web/play/camera.js";
import { Car } from "../../../clients/web/play/car.js";
import { Chase } from "../../../clients/web/play/chase.js";
import { closed } from "../../../clients/web/play/crossings.js";
import { handlingOf } from "../../../clients/web/play/handling.js";
import { Heat } from "../../../clients/web/play/heat.js";
import { MapIndex } from "../../../clients/web/play/map_index.js";
import { pick } from "../../../clients/web/play/picking.js";
import { onMinimap, onScreen } from "../../../clients/web/play/placement.js";
import { lookOverRoofs } from "../../../clients/web/play/sight.js";
import { streetNames } from "../../../clients/web/play/street_names.js";
import { findTow } from "../../../clients/web/play/towing.js";
import { Walker } from "../../../clients/web/play/walker.js";

const { name, messages, agents, cases } = JSON.parse(readFileSync(0, "utf8"));
const [replica, map] = [new Replica(), new MapIndex()];
for (const message of messages) replica.feed(message, 0);
map.setChunks(replica.chunks.values());
const { types } = replica.catalog;

const carOf = ({ type, state }) =>
  Object.assign(
    new (types[type].role === "walker" ? Walker : Car)([], 0, types[type], handlingOf(types[type], 40)),
    state,
  );
const flat = ({ spot, isOutside, towards }) => [...spot, +isOutside, ...towards];

const subjects = {
  handling: (type) => Object.values(handlingOf(type, 40)),
  driving({ pedals, seconds, ...given }) {
    const car = carOf(given);
    car.drive(pedals, seconds, agents, types, map);
    return Object.keys(given.state)
      .flatMap((field) => car[field])
      .map(Number);
  },
  boarding: ({ pos, heading, side }) => [
    nearestVehicle(
      pos,
      agents.map((each) => ({ ...each, left: Infinity })),
      types,
    )?.id ?? 0,
    ...doorPlace(pos, heading, 9, side, map),
  ],
  towing(given) {
    const tow = findTow(carOf(given), agents, types, map);
    return [...tow.pos, tow.heading];
  },
  ground: (point) => [map.ground(point), +map.isInTunnel(point)],
  camera({ start, heading, mode, turn, move, zoom, ground, size, point }) {
    const camera = Object.assign(Camera.arriving(start, heading), { mode });
    camera.turn(...turn);
    camera.move(...move);
    camera.zoom(zoom);
    camera.keepAbove(ground);
    const frustum = camera.frustum(size);
    return [
      ...[camera.eye, camera.standpoint, frustum.ray(0.2, 0.7), ...frustum.matrix].flat(),
      ...flat(onScreen(frustum, point, size, [30, 90])),
      ...flat(onMinimap(point, camera.target, camera.facing, 440, 200, 8)),
    ];
  },
  streets: (views) => views.flatMap(subjects.streetsInView),
  streetsInView({ target, distance, heading }) {
    const frustum = Object.assign(new Camera(), { target, distance, heading, tilt: 1.4 }).frustum([800, 600]);
    return streetNames(map, frustum, [800, 600]).flatMap(({ text, x, y, angle }) => [text.length, x, y, angle]);
  },
  chase(rows) {
    const camera = new Camera();
    const chase = new Chase(camera, agents[rows[0]], types[0]);
    for (const row of rows) chase.move(camera, agents[row], types[0], 0.1, map);
    return camera.eye;
  },
  sight({ target, heading }) {
    const camera = Camera.arriving(target, heading);
    lookOverRoofs(camera, map);
    return [camera.tilt];
  },
  picking({ target, spot }) {
    const frustum = Object.assign(new Camera(), { target, tilt: 0.9, distance: 40 }).frustum([800, 600]);
    const found = pick(frustum, frustum.ray(...spot), agents, types, map);
    const strip = found?.strip;
    return [found?.agent ?? 0, Number(BigInt(strip?.junction ?? 0) % 9973n), +Boolean(strip)];
  },
  heat(traffic) {
    const heat = new Heat(map.geometries);
    heat.measure(traffic);
    return [...heat.lanes.map((lane) => lane.heat), heat.halos().length];
  },
  crossings: (hinge) => closed([hinge], agents, replica.catalog).map(Number),
};
console.log(JSON.stringify(cases.map(subjects[name])));
