// The dialog with the settings and the help.

/** @import { Session } from "../session/session.js" */
import { dropFromLink, remember } from "../preferences.js";
import { element, field, show } from "./dom.js";

export class Menu {
  #dialog = /** @type {HTMLDialogElement} */ (element("menu"));
  #session;

  /** @param {Session} session @param {() => void} toggleMinimap */
  constructor(session, toggleMinimap) {
    const { quality, sound } = session;
    this.#session = session;
    element("quality").append(
      ...quality.tiers.map(({ name }) => new Option(name[0].toUpperCase() + name.slice(1), name)),
    );
    element("quality").addEventListener("change", () => {
      quality.chosen = quality.tiers.find((each) => each.name === field("quality").value);
      remember("quality", field("quality").value);
      dropFromLink("quality");
    });
    element("sound").addEventListener("change", () => (sound.muted = !field("sound").checked));
    element("has-minimap").addEventListener("change", toggleMinimap);
    show(element("fullscreen"), document.fullscreenEnabled);
    element("fullscreen").addEventListener("click", () => {
      this.#dialog.close();
      (document.fullscreenElement
        ? document.exitFullscreen()
        : document.documentElement.requestFullscreen()
      ).catch(() => {});
    });
    this.#dialog.addEventListener("click", (event) => event.target === this.#dialog && this.#dialog.close());
    element("rename").addEventListener("submit", (event) => {
      event.preventDefault();
      // A name is given on joining.
      remember("name", field("own-name").value.trim());
      dropFromLink("name");
      location.reload();
    });
  }

  toggle() {
    if (this.#dialog.open) return this.#dialog.close();
    field("quality").value = this.#session.quality.chosen?.name ?? "";
    field("sound").checked = !this.#session.sound.muted;
    field("has-minimap").checked = !element("minimap").hidden;
    this.#dialog.showModal();
  }
}
