// Starts the page: joins the server, fetches what the renderer needs, and draws frames.

import { download } from "./download.js";
import { Controls } from "./input/controls.js";
import { Client, monotonic } from "./lanelife.js";
import { element } from "./panels/dom.js";
import { Hud } from "./panels/hud.js";
import { fail, notify, tell, tellLink } from "./panels/status.js";
import { readWishes, remember } from "./preferences.js";
import { readParts } from "./rendering/glb.js";
import { Session } from "./session/session.js";

const LONGEST_FRAME = 0.5; // s that the camera and the car move after a stall
const FIRST_VIEW = { mapReach: 450 }; // until the tiers are known

/** For the browser's console. It is set once the page draws. @type {Session | undefined} */
export let session;

async function start() {
  const canvas = /** @type {HTMLCanvasElement} */ (element("picture"));
  const wishes = readWishes();
  const gl = canvas.getContext("webgl2", {
    alpha: false,
    antialias: false,
    powerPreference: "high-performance",
  });
  if (!gl) {
    fail(
      "This browser has no WebGL 2",
      "The city is drawn with it. Turn on graphics acceleration in the browser's settings, or use a recent Chrome, Edge, Firefox or Safari.",
    );
    return;
  }
  const client = new Client(location.origin + location.pathname, { ...wishes, view: FIRST_VIEW });
  // Or a tab would offer a revoked token for ever, where a guest might be let in.
  client.on("link", () => /token/.test(client.refusal ?? "") && remember("token", "", "sessionStorage"));
  const waiting = setInterval(() => tellLink(client) && tell("Loading the shaders"), 100);
  const [shading, fixtures] = await Promise.all(
    ["shading.json", "fixtures.glb"].map((name) => download(client, `raw/${name}`)),
  );
  clearInterval(waiting);
  if (!shading || !fixtures) {
    if (tellLink(client)) throw new Error("The server did not send the shaders.");
    return;
  }
  session = new Session(
    client,
    gl,
    JSON.parse(new TextDecoder().decode(shading)),
    readParts(fixtures),
    wishes,
    notify,
  );
  run(session, canvas, gl);
}

/** @param {Session} session @param {HTMLCanvasElement} canvas @param {WebGL2RenderingContext} gl */
function run(session, canvas, gl) {
  const hud = new Hud(session);
  const controls = new Controls(canvas, session, hud);
  let [last, size] = [monotonic(), [innerWidth, innerHeight]];
  new ResizeObserver(
    ([{ contentRect }]) => (size = [contentRect.width || 1, contentRect.height || 1]),
  ).observe(canvas);
  canvas.addEventListener("webglcontextlost", (event) => {
    event.preventDefault(); // which asks for it back
    session.renderer.map.scenery.close();
  });
  canvas.addEventListener("webglcontextrestored", () => session.renewRenderer());
  // A hidden tab gets no frames, and a car that kept its speed would be held there by its reports.
  document.addEventListener("visibilitychange", () => {
    const { car } = session.body;
    if (!document.hidden || !car) return;
    car.stopAt(car.pos, car.heading);
    session.client.moveBody(car.pos, car.heading, 0);
  });

  /** @param {number} milliseconds */
  function frame(milliseconds) {
    const now = Math.max(milliseconds / 1000, last);
    const seconds = Math.min(now - last, LONGEST_FRAME);
    const { movement, pedals } = controls.read(seconds);
    last = now;
    if (tellLink(session.client))
      tell(gl.isContextLost() ? "Waiting for the graphics to come back" : undefined);
    session.update(movement, pedals, seconds, now, size);
    const plan = hud.draw(now, size);
    if (!gl.isContextLost()) session.draw(plan);
  }

  canvas.focus();
  requestAnimationFrame(function loop(milliseconds) {
    try {
      frame(milliseconds);
      if (session.client.isOpen) requestAnimationFrame(loop);
    } catch (error) {
      stop(error);
    }
  });
}

/** Says why the page cannot go on, and leaves the server. @param {unknown} error */
function stop(error) {
  fail("The page has stopped", /** @type {Error} */ (error).message);
  session?.client.close();
  console.error(error);
}

element("retry").addEventListener("click", () => location.reload());
addEventListener("hashchange", () => location.reload()); // another link to this server
start().catch(stop);
