// Keeps the meshes of the streamed map on the GPU. The server builds them.

/** @import { Client } from "../lanelife.js" */
/** @import { ChunkGeometry } from "../play/chunk_geometry.js" */
/** @import { GL } from "./gpu.js" */
import { Scenery } from "../lanelife.js";
import { MapIndex } from "../play/map_index.js";
import { readParts } from "./glb.js";
import { Mesh } from "./gpu.js";

/**
 * A chunk that can be drawn: its meshes by part, its place in the lane table, and its distance in this frame.
 * @typedef {{geometry: ChunkGeometry, meshes: Map<string, Mesh>, firstLane: number, distance: number}} ChunkMeshes
 */

export class MapMeshes {
  #client;
  #mapRevision = -1;
  #hasNews = false;
  /** @type {ChunkMeshes[]} */
  chunks = [];
  /** Rows of x, y, z and heading. It is a new array only if they have changed. @type {number[][]} */
  booms = [];
  index = new MapIndex();
  revision = 0; // rises when `chunks` changes

  /** @param {GL} gl @param {Client} client */
  constructor(gl, client) {
    this.#client = client;
    this.scenery = new Scenery(client, {
      folder: "raw/chunks",
      load: (file) => {
        const parts = readParts(file);
        const meshes = new Map();
        for (const [name, { vertices }] of Object.entries(parts))
          if (vertices) meshes.set(name, new Mesh(gl, vertices));
        this.#hasNews = true;
        return { meshes, booms: parts.booms.extras.hinges };
      },
      unload: ({ meshes }) => {
        for (const mesh of gl.isContextLost() ? [] : meshes.values()) mesh.delete();
        this.#hasNews = true;
      },
    });
  }

  /** Takes in what has arrived or gone. */
  update() {
    const { loaded } = this.scenery;
    if (!this.#hasNews && this.#mapRevision === this.#client.mapRevision) return;
    this.#hasNews = false;
    this.#mapRevision = this.#client.mapRevision;
    // What is on show stays while a server that has restarted sends it again.
    const shown = this.index.geometries.map((each) => each.chunk).filter((chunk) => loaded.has(chunk.name));
    this.index.setChunks(
      new Map([...shown, ...this.#client.chunks.values()].map((chunk) => [chunk.name, chunk])).values(),
    );
    let lanes = 0;
    this.chunks = this.index.geometries.flatMap((geometry) => {
      const [meshes, firstLane] = [loaded.get(geometry.chunk.name)?.meshes, lanes];
      lanes += geometry.chunk.strips.length;
      return meshes ? [{ geometry, meshes, firstLane, distance: 0 }] : [];
    });
    const booms = [...loaded.values()].flatMap((each) => each.booms);
    if (booms.join() !== this.booms.join()) this.booms = booms;
    this.revision++;
  }
}
