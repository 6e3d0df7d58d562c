// What floats over places in the picture: a game's markers, the names of players and streets, and the lab's interventions.

/** @import { Vector } from "../play/vectors.js" */
/** @import { Session } from "../session/session.js" */
import { Show, monotonic } from "../lanelife.js";
import { placed } from "../play/items.js";
import { onScreen } from "../play/placement.js";
import { streetNames } from "../play/street_names.js";
import { UP, add, clamp, distance, levelDistance, placeOf } from "../play/vectors.js";
import { element, make, setText, show } from "./dom.js";

const EDGE = [30, 110]; // points between a marker and the screen's sides, and its top and bottom
const MOST_LABELS = 12; // the nearest markers have them, and only those point from the edge
const LABEL_REACH = 110; // points: half of the widest label, and a little
const [TAG_REACH, TAG_LIFT, MOST_TAGS] = [900, 0.5, 40];
const HORN_SECONDS = 0.8;
/** @type {Record<string, string>} */
const SIGNS = {
  "road.close": "Closed",
  "incident.place": "Incident",
  "junction.priority": "Priority flipped",
  "signal.set": "Signal",
  "wave.set": "Green wave",
};

export class Labels {
  #session;
  /** When each player's horn ends. @type {Map<number, number>} */
  #horns = new Map();
  #namedView = "";

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
    session.client.on("horn", ({ player }) => this.#horns.set(player, monotonic() + HORN_SECONDS));
  }

  /** @param {number[]} size In points. */
  draw(size) {
    this.#drawStreets(size);
    this.#drawTags(size);
    this.#drawPins(size);
  }

  /** @param {number[]} size */
  #drawStreets(size) {
    const { map, frustum, renderer, thermal } = this.#session;
    const view = [frustum.eye, frustum.ahead, size, renderer.map.revision, thermal].join();
    if (view === this.#namedView) return;
    this.#namedView = view;
    pooled(
      element("streets"),
      thermal ? [] : streetNames(map, frustum, size),
      () => make("span", ""),
      (label, { text, x, y, angle }) => {
        label.style.transform = `translate(${x.toFixed(1)}px, ${y.toFixed(1)}px) rotate(${angle.toFixed(3)}rad)`;
        setText(label, text);
      },
    );
  }

  /** @param {number[]} size */
  #drawPins(size) {
    const { game, frustum, here } = this.#session;
    const margin = [EDGE[0], Math.min(EDGE[1], size[1] / 5)];
    const pins = game.pins
      .map((pin) => ({
        ...pin,
        ...onScreen(frustum, pin.pos, size, margin),
        away: levelDistance(pin.pos, here),
      }))
      .sort((a, b) => a.away - b.away)
      .map((pin, rank) => ({
        ...pin,
        words: rank < MOST_LABELS ? [pin.label, metres(pin.away)].filter(Boolean).join(" · ") : "",
      }))
      .filter((pin) => pin.words || !pin.isOutside);
    const create = () => make("div", "", make("i", ""), make("span", "tag"));
    pooled(
      element("pins"),
      pins.reverse(),
      create,
      (marker, { spot: [x, y], isOutside, towards, color, words }) => {
        const [sign, label] = /** @type {HTMLElement[]} */ ([...marker.children]);
        marker.className = isOutside ? `arrow ${towards[1] < 0 ? "high" : ""}` : "pin";
        marker.style.transform = `translate(${x.toFixed(1)}px, ${y.toFixed(1)}px)`;
        sign.style.backgroundColor = color;
        sign.style.rotate = isOutside ? `${Math.atan2(towards[1], towards[0]).toFixed(2)}rad` : "";
        // Near a side, the label slides inwards.
        const share = clamp(x / LABEL_REACH, 0, 1) / 2 + clamp(1 - (size[0] - x) / LABEL_REACH, 0, 1) / 2;
        label.style.translate = `${Math.round(-100 * share)}%`;
        setText(label, words);
        show(label, words);
      },
    );
  }

  /** @param {number[]} size */
  #drawTags(size) {
    const { client, agents, body, frustum, camera, map } = this.#session;
    /** @type {{pos: Vector, text: string, isLoud: boolean}[]} */
    const tags = [];
    for (const agent of agents) {
      const name =
        agent.owner &&
        agent.id !== body.agent &&
        !(agent.show & Show.HIDDEN) &&
        client.players.get(agent.owner);
      if (!name || distance(placeOf(agent), frustum.eye) > TAG_REACH + camera.height) continue;
      const isLoud = (this.#horns.get(agent.owner) ?? 0) > monotonic();
      const pos = add(placeOf(agent), UP, client.catalog.types[agent.type].height + TAG_LIFT);
      tags.push({ pos, text: isLoud ? `${name} · Beep!` : name, isLoud });
    }
    for (const { at, type } of client.watch("lab.state", {}, 1)?.interventions ?? []) {
      if (at && type in SIGNS) tags.push({ pos: placed(at, map), text: SIGNS[type], isLoud: true });
    }
    const shown = tags
      .map((tag) => ({ ...tag, ...onScreen(frustum, tag.pos, size, [0, 0]) }))
      .filter((tag) => !tag.isOutside)
      .sort((a, b) => distance(b.pos, frustum.eye) - distance(a.pos, frustum.eye))
      .slice(-MOST_TAGS);
    pooled(
      element("tags"),
      shown,
      () => make("span", "tag"),
      (tag, { spot: [x, y], text, isLoud }) => {
        tag.style.transform = `translate(${Math.round(x)}px, ${Math.round(y)}px)`;
        tag.classList.toggle("loud", isLoud);
        setText(tag, text);
      },
    );
  }
}

/**
 * Gives a layer a child for each row, and reuses those that it has.
 * @template T
 * @param {HTMLElement} layer @param {T[]} rows @param {() => HTMLElement} create @param {(child: HTMLElement, row: T) => void} update
 */
function pooled(layer, rows, create, update) {
  while (layer.children.length > rows.length) layer.lastElementChild?.remove();
  rows.forEach((row, index) =>
    update(/** @type {HTMLElement} */ (layer.children[index] ?? layer.appendChild(create())), row),
  );
}

/** @param {number} away */
const metres = (away) => (away < 995 ? `${Math.ceil(away / 5) * 5} m` : `${(away / 1000).toFixed(1)} km`);
