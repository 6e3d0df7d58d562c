// Everything that is written over the picture.

/** @import { Session } from "../session/session.js" */
import { isLine } from "../play/items.js";
import { Chat } from "./chat.js";
import { element, field, make, renderRows, setText, show } from "./dom.js";
import { KMH, showInspector } from "./inspector.js";
import { Labels } from "./labels.js";
import { Menu } from "./menu.js";
import { Minimap } from "./minimap.js";

const REFRESH_SECONDS = 0.1; // of all that does not move with the picture

export class Hud {
  #session;
  #labels;
  #refreshed = -Infinity;

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
    this.#labels = new Labels(session);
    this.chat = new Chat(session);
    this.minimap = new Minimap(session);
    this.menu = new Menu(session, () => this.minimap.toggle());
    const colors = session.shading.heat.scale.map((color) => `#${color.toString(16).padStart(6, "0")}`);
    element("heat-scale").style.backgroundImage = `linear-gradient(to right, ${colors})`;
    show(element("hud"), true);
  }

  togglePlayers() {
    const { players, welcome } = this.#session.client;
    field("own-name").value = players.get(welcome?.player ?? 0) ?? "";
    show(element("players"), element("players").hidden);
  }

  /** Brings it up to date, and returns what the renderer must put under the minimap. @param {number} now @param {number[]} size */
  draw(now, size) {
    if (now - this.#refreshed > REFRESH_SECONDS) {
      this.#refreshed = now;
      this.minimap.layOut(); // first, while the browser's layout still holds
      this.#showReadings();
      this.#showButtons();
      this.#showPlayers();
      this.#showGame();
      this.#showSpeed();
      showInspector(this.#session);
    }
    this.#labels.draw(size);
    return this.minimap.draw(size);
  }

  #showReadings() {
    const { client, renderer, controller, thermal } = this.#session;
    const { welcome, pace, players } = client;
    if (!welcome) return;
    const { pending, loaded } = renderer.map.scenery;
    const watched = players.get(controller.watched ?? 0);
    const minutes = Math.floor(client.hour() * 60);
    const parts = [
      players.get(welcome.player ?? 0) ?? "Spectator",
      client.sky.day_seconds && `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}`,
      pace !== 1 && (pace ? `${+pace.toFixed(2)}×` : "paused"),
      watched && `watching ${watched}`,
    ];
    if (document.title !== `${welcome.name} · Lanelife`) document.title = `${welcome.name} · Lanelife`;
    setText(element("world"), welcome.name);
    setText(element("readings"), parts.filter(Boolean).join(" · "));
    setText(element("credit"), welcome.attribution ?? "");
    show(element("loading"), pending);
    if (pending) field("loading-bar").value = String(loaded.size / (loaded.size + pending));
    show(element("legend"), thermal);
  }

  #showButtons() {
    const { camera, body, thermal, client } = this.#session;
    const on = [camera.mode, body.role && (body.role === "car" ? "drive" : "walk"), thermal && "thermal"];
    const open = [this.chat.isOpen && "chat", !element("players").hidden && "players"];
    for (const [attribute, actions] of /** @type {const} */ ([
      ["aria-pressed", on],
      ["aria-expanded", open],
    ])) {
      for (const button of document.querySelectorAll(`[${attribute}]`)) {
        const value = String(actions.some((each) => each === button.getAttribute("data-action")));
        if (button.getAttribute(attribute) !== value) button.setAttribute(attribute, value);
      }
    }
    document.body.classList.toggle("driving", body.car !== null);
    document.body.classList.toggle("spectating", client.welcome?.player == null);
  }

  #showPlayers() {
    const { players, welcome } = this.#session.client;
    setText(element("player-count"), String(players.size));
    if (element("players").hidden) return;
    const others = [...players].filter(([player]) => player !== welcome?.player);
    renderRows(element("player-list"), others, ([player, name]) => {
      const button = make("button", "", make("bdi", "", name), make("small", "", "Watch"));
      button.dataset.player = String(player);
      return make("li", "", button);
    });
    show(element("alone"), !others.length);
  }

  #showGame() {
    const { items, keys } = this.#session.game;
    const lines = items.filter(isLine).map(({ text = "", color = "" }) => ({ text, color }));
    show(element("game"), lines.length || keys.length);
    renderRows(element("game-lines"), lines, ({ text, color }) => {
      const line = make("p", "", text);
      line.style.color = color;
      return line;
    });
    renderRows(element("game-keys"), keys, ({ key, label }) => {
      const button = make("button", "", make("kbd", "", key), label);
      button.dataset.key = key;
      return button;
    });
  }

  #showSpeed() {
    const { car } = this.#session.body;
    if (!car) return;
    const speed = Math.hypot(car.speed, car.drift);
    setText(element("speed"), (speed * KMH).toFixed());
    setText(element("speed-unit"), car.speed < -0.5 ? "reverse" : "km/h");
    element("speedometer").style.setProperty(
      "--share",
      Math.min(speed / car.handling.topSpeed, 1).toFixed(2),
    );
  }
}
