// Plays the sirens and the `audioSource` of the nearest agents, and horns, each from where it is.

/** @import { Agent } from "../lanelife.js" */
/** @import { Vector } from "../play/vectors.js" */
/** @import { Session } from "./session.js" */
import { download } from "../download.js";
import { Footing } from "../lanelife.js";
import { TAU, clamp, distance, dot, placeOf, rightward, subtract, unit } from "../play/vectors.js";

const VOICES = 8;
const [EARSHOT, LOUD_WITHIN, FULL_VOLUME_WITHIN] = [150, 25, 6]; // m; the second is for a siren or a horn
const RATE = 22_050;
const ASSET = /^[0-9a-f]{64}\.\w+$/;

/** @param {number} hertz @param {number} time */
const tone = (hertz, time) => 0.35 * Math.tanh(3 * Math.sin(TAU * hertz * time));

/** The sounds that no mod has to bring: their seconds, and their wave. @type {Record<string, [number, (time: number) => number]>} */
const TONES = {
  siren: [1, (time) => tone(time < 0.5 ? 660 : 880, time)],
  horn: [
    0.45,
    (time) => ((tone(415, time) + tone(510, time)) / 2) * Math.min(time / 0.02, (0.45 - time) / 0.02, 1),
  ],
  engine: [1, (time) => (((time * 55) % 1) - 0.5) / 2],
};

/** @typedef {{name: string, source: AudioBufferSourceNode, gain: GainNode, pan: StereoPannerNode}} Voice */

export class Sound {
  muted = false;
  #session;
  /** @type {AudioContext | undefined} */
  #context;
  /** By name; null until it is here. @type {Map<string, AudioBuffer | null>} */
  #buffers = new Map();
  /** By agent. @type {Map<number, Voice>} */
  #voices = new Map();

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
    // A hidden tab gets no frames, so its sounds would stand still.
    document.addEventListener("visibilitychange", () => document.hidden && this.#keepOnly(new Map()));
  }

  /** A browser plays nothing before the user has pressed something, so call it then. */
  start() {
    if (navigator.userActivation?.isActive === false) return;
    (this.#context ??= new AudioContext()).resume().catch(() => {}); // a machine with no sound stays silent
  }

  update() {
    const { agents, client, frustum } = this.#session;
    if (!this.#context) return;
    const [x, , z] = frustum.eye;
    const names = client.catalog.types.map(({ components }) => String(components.audioSource?.sound));
    const sounds = names.map((name) => (ASSET.test(name) ? name : name.includes("engine") ? "engine" : ""));
    const away = (/** @type {Agent} */ agent) => distance(placeOf(agent), frustum.eye);
    const isNear = (/** @type {Agent} */ each) =>
      Math.abs(each.x - x) < EARSHOT && Math.abs(each.z - z) < EARSHOT;
    const audible = (this.muted || client.link !== "connected" ? [] : agents)
      .filter(
        (each) => (each.beacon || (sounds[each.type] && each.footing !== Footing.PARKED)) && isNear(each),
      )
      .map((agent) => ({ agent, away: away(agent), name: agent.beacon ? "siren" : sounds[agent.type] }))
      .filter((each) => each.away < EARSHOT)
      .sort((a, b) => +b.agent.beacon - +a.agent.beacon || a.away - b.away)
      .slice(0, VOICES);
    this.#keepOnly(new Map(audible.map(({ agent, name }) => [agent.id, name])));
    for (const { agent, name } of audible) {
      const voice = this.#voices.get(agent.id) ?? this.#play(name, true);
      if (!voice) continue;
      const gain = agent.beacon ? 1 : client.catalog.types[agent.type].components.audioSource?.gain;
      this.#voices.set(agent.id, voice);
      this.#place(voice, placeOf(agent), agent.alpha * (typeof gain === "number" ? clamp(gain, 0, 1) : 1));
      if (!agent.beacon) voice.source.playbackRate.value = Math.min(1 + Math.abs(agent.speed) * 0.05, 2);
    }
  }

  /** @param {Vector} place */
  horn(place) {
    const voice = !this.muted && !document.hidden && this.#play("horn", false);
    if (voice) this.#place(voice, place, 1);
  }

  /** @param {Map<number, string>} wanted The name of each agent's sound. */
  #keepOnly(wanted) {
    for (const [id, voice] of this.#voices) {
      if (wanted.get(id) !== voice.name && this.#voices.delete(id)) voice.source.stop();
    }
  }

  /** @param {Voice} voice @param {Vector} place @param {number} volume */
  #place({ name, gain, pan }, place, volume) {
    const { eye, ahead } = this.#session.frustum;
    const full = name === "siren" || name === "horn" ? LOUD_WITHIN : FULL_VOLUME_WITHIN;
    gain.gain.value = volume * Math.min(full / distance(place, eye), 1);
    pan.pan.value = clamp(dot(unit(subtract(place, eye)), rightward(ahead)), -1, 1);
  }

  /** @param {string} name @param {boolean} loop @returns {Voice | undefined} */
  #play(name, loop) {
    const context = this.#context;
    if (context && !this.#buffers.has(name)) this.#load(context, name);
    const buffer = this.#buffers.get(name);
    if (!context || !buffer) return undefined;
    const voice = {
      name,
      source: new AudioBufferSourceNode(context, { buffer, loop }),
      gain: new GainNode(context),
      pan: new StereoPannerNode(context),
    };
    voice.source.connect(voice.gain).connect(voice.pan).connect(context.destination);
    voice.source.start();
    return voice;
  }

  /** @param {AudioContext} context @param {string} name */
  async #load(context, name) {
    if (name in TONES) {
      const [seconds, wave] = TONES[name];
      const buffer = context.createBuffer(1, Math.round(seconds * RATE), RATE);
      buffer.copyToChannel(
        Float32Array.from({ length: buffer.length }, (_, index) => wave(index / RATE)),
        0,
      );
      this.#buffers.set(name, buffer);
      return;
    }
    this.#buffers.set(name, null);
    const file = await download(this.#session.client, `assets/${name}`);
    try {
      if (file) this.#buffers.set(name, await context.decodeAudioData(file));
    } catch {
      this.#session.notify("This browser cannot play one of the world's sounds");
    }
  }
}
