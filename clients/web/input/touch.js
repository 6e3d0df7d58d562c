// The steering pad and the pedals on a touch screen.

import { element } from "../panels/dom.js";
import { clamp } from "../play/vectors.js";

export class TouchControls {
  steer = 0; // to the right
  /** The ids of the pedals that are down. @type {Set<string>} */
  held = new Set();

  constructor() {
    const pad = element("steering");
    const steer = (/** @type {number} */ value) =>
      pad.style.setProperty("--steer", String((this.steer = value)));
    follow(pad, (event) => {
      const { left, width, height } = pad.getBoundingClientRect();
      steer(event ? clamp((event.clientX - left - width / 2) / ((width - height) / 2), -1, 1) : 0);
    });
    for (const id of ["throttle", "brake", "handbrake"]) {
      follow(element(id), (event) => {
        this.held[event ? "add" : "delete"](id);
        element(id).classList.toggle("held", Boolean(event));
      });
    }
  }
}

/** Tells of a finger on a control, and of none when it lifts. @param {HTMLElement} control @param {(event?: PointerEvent) => void} tell */
function follow(control, tell) {
  control.addEventListener("pointerdown", (event) => {
    control.setPointerCapture(event.pointerId);
    tell(event);
  });
  control.addEventListener(
    "pointermove",
    (event) => control.hasPointerCapture(event.pointerId) && tell(event),
  );
  control.addEventListener("contextmenu", (event) => event.preventDefault());
  // A control that is hidden under a finger loses it too.
  let finger = -1;
  control.addEventListener("gotpointercapture", (event) => (finger = event.pointerId));
  control.addEventListener("pointerup", () => tell());
  document.addEventListener("lostpointercapture", (event) => event.pointerId === finger && tell());
}
