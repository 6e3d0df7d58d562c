// A connection to a server's web address, which keeps itself alive.
import { monotonic } from "./clock.js";
import { randomSecret, readLink, secretFor, storedSecret } from "./links.js";
import { RefusedError } from "./messages.js";
import { Replica } from "./replica.js";
import { Requests, wellFormed } from "./requests.js";
/** @import { Chunk } from "./chunks.js" */
/** @import { ChatLine } from "./game.js" */
/** @import { Catalog, GameEvent, Message, Position, Welcome } from "./messages.js" */

const [VERSION, SUBPROTOCOL] = [1, "lanelife.v1.json"];
const [REPORT, REPORT_BYTES, HAS_CAMERA, HAS_BODY, HAS_CLOCK] = [2, 80, 1, 2, 4];
const REPORT_SECONDS = 0.05;
// After this long with no message it connects afresh. On a phone's link, one chunk may take seconds.
const SILENCE_SECONDS = 6;
const [FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS] = [0.25, 3];
const NEW_BODY = ["observer.body", "observer.take", "observer.release", "player.teleport"];

/** @typedef {"connecting" | "connected" | "reconnecting" | "refused" | "closed"} Link A connection's state. */

/**
 * @typedef {object} View What a client wants to be sent. The server lowers what is past its limits.
 * @property {number} range Times each class's `far` radius; 0 for no agents.
 * @property {number} mapReach In metres; 0 for no map.
 * @property {string[]} hide The names of classes.
 */

/**
 * @typedef {object} Options
 * @property {string} [name]
 * @property {boolean} [spectate] Watch, with no ring of traffic and no body.
 * @property {ArrayLike<number>} [pos] Where to start, if not at the world's `start`.
 * @property {number} [heading]
 * @property {Partial<View>} [view]
 * @property {string | null} [token] In place of the link's.
 * @property {string} [secret] 16 or more random characters, by which a game knows the player again. By default the
 *   browser keeps one for each server.
 * @property {string} [profile] Chooses among the secrets that the browser keeps. Each is another player.
 * @property {string} [session] One that `Client.session` had before, to resume it after a reload. With this given, the
 *   player does not leave when the page does.
 */

/**
 * @typedef {{
 *   link: Link,
 *   welcome: Welcome,
 *   catalog: Catalog,
 *   roster: {joined: [number, string][], left: number[]},
 *   chunk: Chunk,
 *   snapshot: {tick: number, pace: number, sequence: number},
 *   event: GameEvent,
 *   refused: {reason: string},
 *   queued: {place: number},
 *   chat: ChatLine,
 *   horn: {player: number, pos: Position},
 *   "body.corrected": {pos: Position, heading: number},
 * }} Heard What a listener is given, by name. For any other of the server's events it is given the `data`.
 */

/** Joins a server, and rejoins it by itself. It is also the replica of what that server has sent. */
export class Client extends Replica {
  /** @type {Link} */
  link = "connecting";
  /** @type {string | null} Why the link is "refused" or "closed", which is for good. */
  refusal = null;
  /** @type {string | null} What is keeping it from connecting, in words for the user, while it tries again. */
  problem = null;
  /** @type {number | null} Its place in the server's queue, while it waits in one. */
  queued = null;
  /** @type {Readonly<View>} */
  view = { range: 1, mapReach: 800, hide: [] };
  bytesReceived = 0;
  #token;
  #hello;
  #requests;
  /** @type {WebSocket | null} */
  #socket = null;
  #ended = new AbortController();
  /** @type {Map<string, Set<(value: any) => void>>} */
  #listeners = new Map();
  /** @type {Map<string, {asked: number, isDone: boolean, result: any}>} */
  #watched = new Map();
  #report = new DataView(new ArrayBuffer(REPORT_BYTES));
  #pose = new Float64Array(9); // the camera's x, y, z and heading, then the body's with its speed
  #has = 0;
  #nextReport = 0;
  #silence = 0;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #redial;
  #retrySeconds = FIRST_RETRY_SECONDS;

  /**
   * @param {string | URL} link Such as "https://play.example.org/#token=TOKEN".
   * @param {Options} options
   */
  constructor(link = location.href, options = {}) {
    super();
    const { address, token } = readLink(link);
    /** The server's web address, with no token. */
    this.address = address;
    /** The secret that resumes this player. */
    this.session = options.session ?? randomSecret();
    if (!/^([0-9a-f]{2}){16,}$/i.test(this.session))
      throw new TypeError("session: expected what `randomSecret` gives");
    this.#token = options.token ?? token;
    this.#hello = { name: wellFormed(String(options.name ?? "")), spectate: Boolean(options.spectate) };
    this.#requests = new Requests(this.session, (text) => this.#send(text));
    this.setView(options.view ?? {});
    if (options.pos) this.move(options.pos, options.heading);
    const timer = setInterval(() => this.#keepAlive(), REPORT_SECONDS * 1000);
    this.lifetime.addEventListener("abort", () => clearInterval(timer));
    if (!options.session) {
      const leave = (/** @type {PageTransitionEvent} */ event) => event.persisted || this.close();
      globalThis.addEventListener?.("pagehide", leave, { signal: this.lifetime });
    }
    this.#start(options).catch((error) => this.#end("refused", error.message));
  }

  /** Whether it is connected, or still trying to be. */
  get isOpen() {
    return !this.lifetime.aborted;
  }

  /**
   * Where the camera is: as `move` last set it, or else the world's start.
   * @returns {Position}
   */
  get position() {
    const [x, y, z] = this.#has & HAS_CAMERA || !this.welcome ? this.#pose : this.welcome.start;
    return [x, y, z];
  }

  /** An AbortSignal that fires when the client is closed or refused. */
  get lifetime() {
    return this.#ended.signal;
  }

  /**
   * Listens for one of the server's events, such as "chat" or "taxi.fare", or for a name in `Heard`.
   * @template {string} Name
   * @param {Name} name
   * @param {(value: Name extends keyof Heard ? Heard[Name] : any) => void} listener
   * @returns {() => void} What ends the listening.
   */
  on(name, listener) {
    const listeners = this.#listeners.get(name) ?? new Set();
    this.#listeners.set(name, listeners.add(listener));
    return () => void listeners.delete(listener);
  }

  /**
   * Sets the camera, which the ring and the stream follow.
   * @param {ArrayLike<number>} pos
   */
  move(pos, heading = 0) {
    this.#setPose(0, pos, heading);
    this.#has |= HAS_CAMERA;
  }

  /**
   * Sets the pose of the body that "observer.body" or "observer.take" gave.
   * @param {ArrayLike<number>} pos The centre of its footprint.
   * @param {number} heading
   * @param {number} speed
   * @param {number} now When it had that pose, by which the server smooths it for others.
   */
  moveBody(pos, heading, speed, now = monotonic()) {
    if (!Number.isFinite(speed)) throw new TypeError("speed: expected a finite number");
    this.#setPose(4, pos, heading);
    this.#pose[8] = speed;
    this.#report.setUint16(2, Math.round(now * 1000), true);
    this.#has |= HAS_BODY | HAS_CLOCK;
  }

  /** Stops reporting a body that the server has taken away, or its pose may be given to the next. */
  forgetBody() {
    this.#has &= HAS_CAMERA;
    this.#report.setUint16(2, 0);
  }

  /**
   * Changes what the server sends. Keys that are left out stay as they are.
   * @param {Partial<View>} view
   */
  setView({ range = this.view.range, mapReach = this.view.mapReach, hide = this.view.hide, ...others }) {
    const [unknown] = Object.keys(others);
    if (unknown) throw new TypeError(`view: expected range, mapReach or hide, not ${unknown}`);
    if (![range, mapReach].every(Number.isFinite))
      throw new TypeError("view: range and mapReach are finite numbers");
    this.view = { range, mapReach, hide: [hide].flat().map(String) };
    if (this.link === "connected") this.#sendView();
  }

  /**
   * Sends a command, which is applied once even if the connection breaks on the way.
   * @param {string} name
   * @param {object} payload
   * @returns {Promise<any>} Its result, or a RefusedError.
   */
  command(name, payload = {}) {
    if (NEW_BODY.includes(name)) this.forgetBody();
    return this.#ask("command", name, payload);
  }

  /**
   * Sends a query, which is sent again if the connection breaks on the way.
   * @param {string} name
   * @param {object} payload
   * @returns {Promise<any>} Its result, or a RefusedError.
   */
  query(name, payload = {}) {
    return this.#ask("query", name, payload);
  }

  /**
   * The latest result of a query, or null before the first and after a refusal. Call it each frame: it asks when due.
   * @param {string} name
   * @param {object} [payload]
   * @param {number} every Seconds.
   */
  watch(name, payload, every = 0.5) {
    const watched = this.#watched.get(name) ?? { asked: -Infinity, isDone: true, result: null };
    if (watched.isDone && monotonic() - watched.asked >= every) {
      this.#watched.set(name, Object.assign(watched, { asked: monotonic(), isDone: false }));
      const answered = this.query(name, payload).catch(() => null);
      answered.then((result) => Object.assign(watched, { result, isDone: true }));
    }
    return watched.result;
  }

  /**
   * Downloads from the server with this client's token. The browser's cache keeps what has not changed.
   * @param {string} path Such as "chunks/0_-1.glb".
   * @returns {Promise<Response>} One that is `ok`, or else a RefusedError whose `cause` is the status.
   */
  async fetch(path) {
    const url = new URL(path.replace(/^\/+/, ""), this.address);
    if (!url.href.startsWith(this.address.href))
      throw new TypeError("path: expected one on this client's server");
    const headers = new Headers(this.#token ? { authorization: `Bearer ${this.#token}` } : {});
    const response = await fetch(url, { headers, signal: this.lifetime });
    if (!response.ok)
      throw new RefusedError(`${path}: ${(await response.text()).trim()}`, { cause: response.status });
    return response;
  }

  /**
   * A type's model as binary glTF, facing +Z with its footprint's centre at the origin.
   * @param {number | string} type An index into the catalog's types, or a name.
   */
  async model(type) {
    const name = typeof type === "number" ? this.catalog.types[type].name : type;
    return (await this.fetch(`types/${encodeURIComponent(name)}.glb`)).arrayBuffer();
  }

  /**
   * A model, a sound or a picture that a type's components name.
   * @param {string} name
   */
  async asset(name) {
    return (await this.fetch(`assets/${encodeURIComponent(name)}`)).arrayBuffer();
  }

  /** Leaves now, with no grace period. */
  close() {
    this.#send(JSON.stringify({ type: "goodbye", session: this.session }));
    this.#end("closed", "the client is closed");
  }

  /** @param {Options} options */
  async #start({ secret, profile = "" }) {
    const told = await (secret == null
      ? storedSecret(this.address, profile)
      : secretFor(secret, this.address));
    Object.assign(this.#hello, { secret: told });
    if (this.isOpen) this.#dial();
  }

  #dial() {
    const socket = new WebSocket(new URL("ws", this.address).href.replace(/^http/, "ws"), SUBPROTOCOL);
    socket.binaryType = "arraybuffer";
    socket.onopen = () => this.#greet();
    socket.onmessage = ({ data }) => this.#receive(data);
    socket.onclose = socket.onerror = () => this.#dialLater();
    this.#socket = socket;
    this.#silence = 0;
  }

  #dialLater() {
    this.#hangUp();
    // At random, or all the players of a server that restarts would come back in the same instant.
    this.#redial = setTimeout(() => this.#dial(), this.#retrySeconds * (500 + Math.random() * 500));
    this.#retrySeconds = Math.min(this.#retrySeconds * 2, LAST_RETRY_SECONDS);
    // A browser tells a page nothing of why a WebSocket failed.
    const site = globalThis.location?.origin ?? this.address.origin;
    const mayBeBarred = !this.welcome && site !== this.address.origin;
    const question = mayBeBarred
      ? `is the server up, and is ${site} in its web.origins?`
      : "is the server up?";
    this.problem = `no answer from ${this.address.host}: ${question}`;
    this.queued = null;
    this.#loseLink();
  }

  #hangUp() {
    clearTimeout(this.#redial);
    const socket = this.#socket;
    this.#socket = null;
    if (socket)
      Object.assign(socket, { onopen: null, onmessage: null, onclose: null, onerror: null }).close();
  }

  #greet() {
    const [x, y, z, heading] = this.#pose;
    const place = this.#has & HAS_CAMERA ? { pos: [x, y, z], heading } : {};
    const who = { ...this.#hello, session: this.session, token: this.#token };
    this.#send(
      JSON.stringify({
        type: "hello",
        version: VERSION,
        tolerant: true,
        ...who,
        ...place,
        view: this.#wireView(),
      }),
    );
  }

  #wireView() {
    return { range: this.view.range, map_reach: this.view.mapReach, hide: this.view.hide };
  }

  #sendView() {
    this.#send(JSON.stringify({ type: "view", ...this.#wireView() }));
  }

  /** Silence is counted in calls and not by the clock, as a page that was frozen has messages waiting. */
  #keepAlive() {
    if (this.#socket && (this.#silence += REPORT_SECONDS) > SILENCE_SECONDS) this.#dialLater();
    this.#reportIfDue(REPORT_SECONDS / 2);
  }

  /** @param {string | ArrayBuffer} frame */
  #receive(frame) {
    this.#silence = 0;
    this.bytesReceived += typeof frame === "string" ? frame.length : frame.byteLength;
    const message = this.feed(frame, monotonic());
    if (message) this.#handle(message);
    this.#reportIfDue(-REPORT_SECONDS); // a hidden tab's timers are slowed, and its messages are not
  }

  /** @param {Message} message */
  #handle(message) {
    switch (message.type) {
      case "welcome":
        this.problem = this.queued = null;
        this.#retrySeconds = FIRST_RETRY_SECONDS;
        if (!message.resumed) this.forgetBody();
        this.#sendView();
        this.#requests.resume(/** @type {Welcome} */ (this.welcome));
        this.#setLink("connected");
        return this.#emit("welcome", message);
      case "reply":
        return this.#requests.answer(message);
      case "chunk":
        return this.#emit("chunk", this.chunks.get(message.key.join("_")));
      case "event":
        if (message.name === "body.corrected") this.forgetBody();
        if (message.name === "queued") [this.queued, this.problem] = [message.data.place, null];
        this.#emit(message.name, message.data);
        return this.#emit("event", message);
      case "refused":
        return message.final ? this.#end("refused", message.reason) : this.#emit("refused", message);
      case "rejoin":
        if (this.link !== "connected") return;
        this.#greet();
        return this.#loseLink();
      default:
        return this.#emit(message.type, message);
    }
  }

  /** @param {number} early How many seconds before its time a report may go. */
  #reportIfDue(early) {
    const now = monotonic();
    // A report that waits behind others is of no use by the time that it arrives.
    const isCongested = (this.#socket?.bufferedAmount ?? 0) > 20 * REPORT_BYTES;
    if (this.link !== "connected" || now + early < this.#nextReport || isCongested) return;
    this.#nextReport = now + REPORT_SECONDS;
    const report = this.#report;
    report.setUint8(0, REPORT);
    report.setUint8(1, this.#has);
    report.setUint32(4, this.sequence, true);
    this.#pose.forEach((value, index) => report.setFloat64(8 + 8 * index, value, true));
    this.#send(report.buffer);
    report.setUint16(2, 0);
    this.#has &= ~HAS_CLOCK;
  }

  /**
   * @param {number} at
   * @param {ArrayLike<number>} pos
   * @param {number} heading
   */
  #setPose(at, pos, heading) {
    if (pos?.length !== 3 || !Number.isFinite(pos[0] + pos[1] + pos[2] + heading)) {
      throw new TypeError("expected a position [x, y, z] and a heading, all finite");
    }
    this.#pose.set(pos, at);
    this.#pose[at + 3] = heading;
  }

  /**
   * @param {"command" | "query"} type
   * @param {string} name
   * @param {object} payload
   */
  #ask(type, name, payload) {
    return this.refusal === null
      ? this.#requests.ask(type, name, payload)
      : Promise.reject(new RefusedError(this.refusal));
  }

  /** @param {string | ArrayBuffer} frame What cannot go now and matters is sent again after the next welcome. */
  #send(frame) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(frame);
  }

  #loseLink() {
    this.#requests.pause();
    if (this.link === "connected") this.#setLink("reconnecting");
  }

  /**
   * @param {Link} link
   * @param {string} reason
   */
  #end(link, reason) {
    if (!this.isOpen) return;
    this.refusal = reason;
    this.problem = this.queued = null;
    this.#hangUp();
    this.#ended.abort(new RefusedError(reason));
    this.#requests.refuseAll(reason);
    this.#setLink(link);
  }

  /** @param {Link} link */
  #setLink(link) {
    this.link = link;
    this.#emit("link", link);
  }

  /**
   * @param {string} name
   * @param {any} value
   */
  #emit(name, value) {
    for (const listener of [...(this.#listeners.get(name) ?? [])]) {
      try {
        listener(value);
      } catch (error) {
        queueMicrotask(() => {
          throw error; // for the console, once the other listeners have heard
        });
      }
    }
  }
}

/**
 * Joins, and gives the client after its first snapshot. It fails with a RefusedError that says why.
 * @param {string | URL} [link]
 * @param {Options & {timeout?: number}} options `timeout` is in seconds, and does not count time in the server's queue.
 * @returns {Promise<Client & {welcome: Welcome}>}
 */
export function connect(link, { timeout = 10, ...options } = {}) {
  return new Promise((resolve, reject) => {
    const client = new Client(link, options);
    const timer = setInterval(
      () => {
        if (client.link === "connected" || client.queued !== null) return;
        reject(new RefusedError(client.problem ?? `no answer from ${client.address.host} in ${timeout} s`));
        client.close();
      },
      Math.min(timeout * 1000, 2 ** 31 - 1),
    );
    client.lifetime.addEventListener("abort", () => {
      clearInterval(timer);
      reject(client.lifetime.reason);
    });
    const stop = client.on("snapshot", () => {
      stop();
      clearInterval(timer);
      resolve(/** @type {Client & {welcome: Welcome}} */ (client));
    });
  });
}
