// Turns keys, buttons, gamepads and touch into actions on a session.

/** @import { Hud } from "../panels/hud.js" */
/** @import { Session } from "../session/session.js" */
import { Gamepads } from "./gamepads.js";
import { listenToPointers } from "./pointer.js";
import { TouchControls } from "./touch.js";

const BOOST = 4;
const TURN_RATE = 2.5; // radians a second, of a stick or a key
const ZOOM_STEP = 1.25;
/** Keys go by their place for moving, and by their letter for all else. */
const HELD = /^(Key[WASD]|Arrow.*|Space|Shift.*)$/;
/** @type {Record<string, string>} */
const KEYS = {
  ...{
    1: "orbit",
    3: "follow",
    4: "map",
    F: "follow",
    M: "mapOrOrbit",
    E: "drive",
    G: "walk",
    B: "horn",
    T: "thermal",
  },
  ...{ V: "minimap", P: "players", N: "mute", U: "panels", H: "menu", "?": "menu", I: "inspect" },
  ...{ Backspace: "tow", Enter: "chat", Escape: "dismiss", "+": "nearer", "=": "nearer", "-": "further" },
};
/** @type {Record<string, string>} */
const BUTTONS = { b: "horn", x: "tow", y: "drive", lb: "walk", start: "menu", back: "minimap" };
const DPAD = ["up", "right", "down", "left"];

export class Controls {
  #session;
  #canvas;
  #gamepads = new Gamepads();
  #touch = new TouchControls();
  /** @type {Set<string>} */
  #held = new Set();
  /** By the names in a button's `data-action`. @type {Record<string, () => unknown>} */
  #actions;

  /** @param {HTMLCanvasElement} canvas @param {Session} session @param {Hud} hud */
  constructor(canvas, session, hud) {
    const { controller, body, sound } = session;
    this.#session = session;
    this.#canvas = canvas;
    this.#actions = {
      orbit: () => controller.setMode("orbit"),
      follow: () => controller.setMode("follow"),
      map: () => controller.setMode("map"),
      mapOrOrbit: () => controller.setMode(session.camera.mode === "map" ? "orbit" : "map"),
      nearer: () => session.camera.zoom(1 / ZOOM_STEP),
      further: () => session.camera.zoom(ZOOM_STEP),
      drive: () => body.toggle("car"),
      walk: () => body.toggle("walker"),
      horn: () => session.soundHorn(),
      tow: () => body.putBackOnTheRoad(),
      thermal: () => (session.thermal = !session.thermal),
      mute: () => (sound.muted = !sound.muted),
      inspect: () => session.selectAt(0.5, 0.5),
      dismiss: () => (session.selection = null),
      minimap: () => hud.minimap.toggle(),
      players: () => hud.togglePlayers(),
      chat: () => {
        document.body.classList.remove("bare");
        hud.chat.toggle();
      },
      menu: () => hud.menu.toggle(),
      panels: () => document.body.classList.toggle("bare"),
    };
    listenToPointers(canvas, session);
    addEventListener("keydown", (event) => this.#press(event));
    addEventListener("keyup", (event) =>
      event.key === "Meta" ? this.#held.clear() : this.#held.delete(event.code),
    );
    addEventListener("click", (event) => this.#click(event));
    addEventListener("blur", () => this.#held.clear());
    addEventListener("focusin", (event) => isForTyping(event.target) && this.#held.clear());
    addEventListener("pointerdown", (event) =>
      document.body.classList.toggle("touch", event.pointerType === "touch"),
    );
    // A second finger makes no click, and the first is on a pedal.
    addEventListener("pointerup", (event) => event.isPrimary || this.#click(event));
    for (const kind of ["keydown", "pointerup"])
      addEventListener(kind, () => sound.start(), { capture: true });
    document.body.classList.toggle("touch", matchMedia("(pointer: coarse)").matches);
  }

  /** Acts on the gamepads, and returns what the user asks of the camera and of the body. @param {number} seconds */
  read(seconds) {
    const [{ game, camera, body }, pads, touch] = [this.#session, this.#gamepads, this.#touch];
    for (const button of pads.poll()) {
      if (button in BUTTONS) this.#actions[BUTTONS[button]]();
      else game.press([...new Set(game.keys.map((each) => each.key))][DPAD.indexOf(button)]);
    }
    const isShifted = this.#any("ShiftLeft", "ShiftRight");
    const arrows = [
      this.#any("ArrowRight") - this.#any("ArrowLeft"),
      this.#any("ArrowUp") - this.#any("ArrowDown"),
    ];
    const [turn, moving] = isShifted && !body.car ? [arrows, [0, 0]] : [[0, 0], arrows];
    const [right, ahead] = [
      this.#any("KeyD") - this.#any("KeyA") || moving[0],
      this.#any("KeyW") - this.#any("KeyS") || moving[1],
    ];
    const [stick, stickDown, lookRight, lookDown] = pads.axes;
    const look = [turn[0] || lookRight, turn[1] || lookDown];
    if (look[0] || look[1]) camera.turn(look[0] * TURN_RATE * seconds, (look[1] * TURN_RATE * seconds) / 2);
    const [boost, wheel] = [isShifted ? BOOST : 1, touch.steer || stick];
    const walks = body.role === "walker";
    const pedal = +touch.held.has("throttle") - +touch.held.has("brake");
    return {
      movement: { right: (right || stick) * boost, ahead: (ahead || -stickDown) * boost },
      pedals: {
        throttle: ahead || pedal || pads.throttle || (walks ? -stickDown : 0),
        steer: -(right || wheel * Math.abs(wheel)), // finer about the middle
        handbrake:
          Boolean(this.#any("Space") || (walks && isShifted)) ||
          pads.held.has("a") ||
          touch.held.has("handbrake"),
      },
    };
  }

  /** @param {string[]} codes */
  #any(...codes) {
    return +codes.some((code) => this.#held.has(code));
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const { target, code, key, shiftKey, repeat } = event;
    const pressesControl =
      target instanceof Element && target.closest("button") && (code === "Space" || key === "Enter");
    if (event.ctrlKey || event.metaKey || event.altKey || isForTyping(target) || pressesControl) return;
    // In a script other than Latin, and for a digit that needs Shift, the key's place says which is meant.
    const name = /^[a-z]$/i.test(key) ? key.toUpperCase() : (/^(?:Key|Digit)(.)$/.exec(code)?.[1] ?? key);
    const isHeld = HELD.test(code);
    // A mod's key goes before the page's own, which Shift still reaches.
    const isMods =
      !isHeld && !(shiftKey && name in KEYS) && this.#session.game.keys.some((each) => each.key === name);
    if (isHeld) this.#held.add(code);
    else if (!isMods && !Object.hasOwn(KEYS, name)) return;
    else if (isMods && !repeat) this.#session.game.press(name);
    else if (!isMods && (!repeat || "+=-".includes(name))) this.#actions[KEYS[name]]();
    event.preventDefault();
  }

  /** @param {MouseEvent} event */
  #click({ target, detail, type }) {
    const button = target instanceof Element && target.closest("button");
    if (!button) return;
    // After a click, Space should be the handbrake again, and not press this button.
    if ((detail || type !== "click") && !button.closest("form, dialog")) this.#canvas.focus();
    const { action, key, player } = button.dataset;
    if (action) this.#actions[action]();
    if (key) this.#session.game.press(key);
    if (player) this.#session.controller.watch(Number(player));
  }
}

/** @param {EventTarget | null} target */
const isForTyping = (target) => target instanceof Element && target.closest("input, select, dialog") !== null;
