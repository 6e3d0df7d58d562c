/** @import { Client } from "./lanelife.js" */

const RETRY_MS = 500;

/**
 * A file from the server, or null if it is refused or the client has ended. It waits for a server that is away.
 * @param {Client} client @param {string} path
 */
export async function download(client, path) {
  while (client.isOpen) {
    try {
      if (client.link === "connected") return await (await client.fetch(path)).arrayBuffer();
    } catch (error) {
      const status = /** @type {Error} */ (error).cause;
      if (typeof status === "number" && status <= 500) return null;
    }
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
  return null;
}
