// Describes the selected agent, lane or junction, with its live figures.

/** @import { Agent, Strip } from "../lanelife.js" */
/** @import { Session } from "../session/session.js" */
import { MarkKind, StripKind, lightOf } from "../lanelife.js";
import { isConnector } from "../play/chunk_geometry.js";
import { modulo } from "../play/vectors.js";
import { element, make, renderRows, setText, show } from "./dom.js";

export const KMH = 3.6; // per m/s
const DOING = ["moving", "waiting", "at a stop", "idle"];
/** @type {Record<number, string>} */
const SIGNS = {
  [MarkKind.STOP]: "stop sign",
  [MarkKind.YIELD]: "give way",
  [MarkKind.LEVEL_CROSSING]: "level crossing",
};

/** @param {Session} session */
export function showInspector(session) {
  const { selection, client } = session;
  const agent = client.agent(selection?.agent ?? 0);
  const figures = agent ? ofAgent(session, agent) : selection?.strip && ofLanes(session, selection.strip);
  show(element("inspector"), figures);
  if (!figures) return;
  setText(element("inspector-title"), figures.title);
  renderRows(element("inspector-rows"), figures.rows, ([name, value]) => [
    make("dt", "", name),
    make("dd", "", value),
  ]);
  show(element("inspector-actions"), agent);
  show(element("take"), !agent?.owner);
}

/** @param {number} speed */
const kmh = (speed) => `${Math.round(Math.abs(speed) * KMH)} km/h`;

/** @param {Session} session @param {Agent} agent */
function ofAgent({ client }, agent) {
  const name = client.catalog.types[agent.type].name.replace(/^.*\./, "").replaceAll("_", " ");
  const details = client.watch("agent", { id: agent.id }, 0.25);
  const rows = [
    ["Speed", kmh(agent.speed)],
    ["State", DOING[agent.state]],
  ];
  if (agent.line) rows.push(["Line", agent.line]);
  if (agent.owner) rows.push(["Driver", client.players.get(agent.owner) ?? ""]);
  if (details?.id === agent.id && details.waits_for)
    rows.push(["Waits for", String(details.waits_for).replaceAll("_", " ")]);
  return { title: `${name.charAt(0).toUpperCase()}${name.slice(1)} ${agent.id}`, rows };
}

/** @param {Session} session @param {Strip} strip */
function ofLanes(session, strip) {
  const lanes = session.heat.members(strip);
  if (!lanes.length) return { title: "Out of range", rows: [] };
  const sum = (/** @type {(lane: (typeof lanes)[0]) => number} */ of) =>
    lanes.reduce((total, lane) => total + of(lane), 0);
  const cars = sum((lane) => lane.cars);
  const rows = [
    ["Cars", cars.toFixed()],
    ["Speed", cars ? kmh(sum((lane) => lane.speed * lane.cars) / cars) : "–"],
    ["Queue", sum((lane) => lane.queue).toFixed()],
    ...(isConnector(strip) ? [] : [["Limit", kmh(strip.speed)]]),
    ...signals(session, new Set(lanes.map((lane) => lane.strip.key))),
  ];
  return { title: isConnector(strip) ? "Junction" : strip.kind === StripKind.RAIL ? "Track" : "Road", rows };
}

/** @param {Session} session @param {Set<string>} lanes */
function signals({ map, client, tick }, lanes) {
  /** @type {Map<string, string>} */
  const rows = new Map();
  for (const mark of map.geometries.flatMap(({ chunk }) =>
    chunk.marks.filter((each) => lanes.has(each.lane)),
  )) {
    const origin = `From ${["north", "west", "south", "east"][modulo(Math.round(mark.heading / (Math.PI / 2)), 4)]}`;
    if (mark.kind === MarkKind.LIGHT && client.welcome) {
      const light = lightOf(mark, tick);
      const ticks =
        [mark.green, mark.green + mark.amber, mark.cycle][light] -
        modulo(tick + mark.offset, Math.max(mark.cycle, 1));
      rows.set(
        origin,
        `${["green", "amber", "red"][light]} for ${Math.round(ticks / client.welcome.tick_rate)} s`,
      );
    } else if (mark.kind in SIGNS && !rows.has(origin)) {
      rows.set(origin, SIGNS[mark.kind]);
    }
  }
  return [...rows].sort();
}
