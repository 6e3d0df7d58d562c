// Says what the page is waiting for, or why it cannot go on, and shows passing notices.

/** @import { Client } from "../lanelife.js" */
import { element, make, setText, show } from "./dom.js";

const NOTICE_MS = 5000;
const MOST_NOTICES = 4;
let hasFailed = false;

/** Covers the picture with a message, or with none uncovers it. @param {string} [title] */
export function tell(title, detail = "") {
  if (hasFailed) return;
  show(element("status"), title);
  setText(element("status-title"), title ?? "");
  setText(element("status-detail"), detail);
}

/** Says that the page has stopped for good. @param {string} title @param {string} detail */
export function fail(title, detail) {
  tell(title, detail);
  hasFailed = true;
  element("status").classList.add("failed");
  element("status").role = "alert";
  element("hud").inert = true;
  show(element("retry"), true);
}

/** Shows the state of the link, and returns whether it is up. @param {Client} client */
export function tellLink({ link, refusal, problem, queued, address }) {
  const place = queued === null ? null : `You are number ${queued} in the queue.`;
  if (link === "refused")
    fail(
      "The server refused",
      `${sentence(refusal)}${/token/.test(refusal ?? "") ? " Ask its operator for a link." : ""}`,
    );
  else if (link === "reconnecting")
    tell("Connection lost", place ?? "Reconnecting. You will carry on where you were.");
  else if (link === "connecting") tell(`Joining ${address.host}`, place ?? sentence(problem));
  return link === "connected";
}

/** @param {string} text */
export function notify(text) {
  const [notices, notice] = [element("notices"), make("p", "glass", text)];
  [...notices.children].find((each) => each.textContent === text)?.remove();
  notices.append(notice);
  if (notices.children.length > MOST_NOTICES) notices.firstElementChild?.remove();
  setTimeout(() => notice.remove(), NOTICE_MS);
}

/** @param {string | null} text */
const sentence = (text) =>
  text ? text[0].toUpperCase() + text.slice(1) + (/[.?!]$/.test(text) ? "" : ".") : "";
