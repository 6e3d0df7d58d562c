// The chat's lines, and the field to type one in.

/** @import { ChatLine } from "../lanelife.js" */
/** @import { Session } from "../session/session.js" */
import { element, field, make, show } from "./dom.js";

const MOST_LINES = 50;
const SHOWN_MS = 12_000;

export class Chat {
  #session;

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
    session.client.game.chat.forEach(add);
    session.client.on("chat", add);
    element("chat-form").addEventListener("submit", (event) => {
      event.preventDefault();
      if (field("chat-text").value.trim()) session.game.send("chat.say", { text: field("chat-text").value });
      field("chat-text").value = "";
      this.toggle();
    });
    element("chat-form").addEventListener("keydown", (event) => event.key === "Escape" && this.toggle());
  }

  get isOpen() {
    return !element("chat-form").hidden;
  }

  toggle() {
    const { client, isAdmin, notify } = this.#session;
    if (!this.isOpen && client.welcome?.player == null && !isAdmin) return notify("Spectators cannot chat");
    show(element("chat-form"), !this.isOpen);
    element("chat").classList.toggle("open", this.isOpen);
    element("chat-lines").scrollTop = element("chat-lines").scrollHeight;
    element(this.isOpen ? "chat-text" : "picture").focus();
  }
}

/** @param {ChatLine} line */
function add({ name, text }) {
  const lines = element("chat-lines");
  const line = name === null ? make("p", "server", text) : make("p", "", make("bdi", "", name), " ", text);
  lines.append(line);
  if (lines.children.length > MOST_LINES) lines.firstElementChild?.remove();
  lines.scrollTop = lines.scrollHeight;
  setTimeout(() => line.classList.add("old"), SHOWN_MS);
}
