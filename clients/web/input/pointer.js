// Turns the mouse and fingers on the picture into moves of the camera, and selections.

/** @import { Session } from "../session/session.js" */

const TURN_PER_POINT = 0.005;
const ZOOM_PER_POINT = 0.0014; // of the wheel
const LINE_POINTS = 33;
const CLICK_SLACK = 8; // points that a click may wander

/** @param {HTMLCanvasElement} canvas @param {Session} session */
export function listenToPointers(canvas, session) {
  /** Where each pointer that is down was last. @type {Map<number, number[]>} */
  const pointers = new Map();
  let dragged = Infinity;

  /** @param {number} right @param {number} down */
  const pan = (right, down) => {
    const { camera, frustum } = session;
    const metres = camera.distance * frustum.point;
    camera.move(-right * metres, (down * metres) / Math.max(-camera.ahead[1], 0.3));
  };

  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    dragged = pointers.size || event.button ? Infinity : 0;
    pointers.set(event.pointerId, [event.clientX, event.clientY]);
  });
  canvas.addEventListener("pointermove", (event) => {
    const [was, at, { camera }] = [pointers.get(event.pointerId), [event.clientX, event.clientY], session];
    if (!was) return;
    const [right, down] = [at[0] - was[0], at[1] - was[1]];
    const other = [...pointers.values()].find((each) => each !== was);
    pointers.set(event.pointerId, at);
    dragged += Math.hypot(right, down);
    if (other) {
      const [before, after] = [was, at].map(([x, y]) => Math.max(Math.hypot(x - other[0], y - other[1]), 1));
      camera.zoom(before / after);
      if (camera.mode !== "follow") pan(right / 2, down / 2);
    } else if (camera.mode === "follow" || (camera.mode === "orbit" && event.buttons & 1)) {
      camera.turn(right * TURN_PER_POINT, down * TURN_PER_POINT);
    } else {
      pan(right, down);
    }
  });
  canvas.addEventListener("pointerup", (event) => {
    // A thumb that misses a pedal should not dim the road.
    const isSlip = event.pointerType === "touch" && session.body.car;
    if (dragged < CLICK_SLACK && !isSlip)
      session.selectAt(event.offsetX / canvas.clientWidth, event.offsetY / canvas.clientHeight);
    dragged = Infinity;
  });
  canvas.addEventListener("lostpointercapture", (event) => pointers.delete(event.pointerId));
  canvas.addEventListener("contextmenu", (event) => event.preventDefault());
  canvas.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      session.camera.zoom(Math.exp(event.deltaY * (event.deltaMode ? LINE_POINTS : 1) * ZOOM_PER_POINT));
    },
    { passive: false },
  );
}
