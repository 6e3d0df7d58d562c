// Reads the glTF files under /raw/, whose vertices are interleaved as our shaders take them.

/** @import { Layout } from "./gpu.js" */

/** @typedef {{vertices?: {layout: Layout, data: Uint8Array}, extras?: any}} Part */

/** A file's nodes, by name. @param {ArrayBuffer} file @returns {Record<string, Part>} */
export function readParts(file) {
  const length = new DataView(file).getUint32(12, true);
  const {
    nodes = [],
    meshes,
    accessors,
    bufferViews,
  } = JSON.parse(new TextDecoder().decode(new Uint8Array(file, 20, length)));
  /** @type {Record<string, Part>} */
  const parts = {};
  for (const { name, mesh, extras } of nodes) {
    parts[name] = { extras };
    if (mesh === undefined) continue;
    const attributes = Object.values(meshes[mesh].primitives[0].attributes).map((index) => accessors[index]);
    const { byteOffset, byteLength } = bufferViews[attributes[0].bufferView];
    parts[name].vertices = {
      layout: attributes.map(({ type, componentType }) => [Number(type.at(-1)), componentType]),
      data: new Uint8Array(file, 28 + length + byteOffset, byteLength),
    };
  }
  return parts;
}
