// The maps that a server sends, with the keys that the protocol gives them, and the errors of the library.

/** @typedef {[number, number, number]} Position */

/**
 * @typedef {object} Welcome The server's answer to a hello.
 * @property {number} version
 * @property {string} world The world's id.
 * @property {string} name
 * @property {string} role "spectator", "player" or "admin".
 * @property {number | null} player Null for a spectator.
 * @property {boolean} resumed
 * @property {number} tick
 * @property {number} tick_rate
 * @property {number} snapshot_rate
 * @property {Position} start
 * @property {number} heading
 * @property {[number, number, number, number]} bounds The least x and z, then the greatest.
 * @property {string} driving_side
 * @property {string | null} attribution The map's credit, which a game must show.
 * @property {number} message_bytes The largest message that the server takes.
 * @property {number} [body_speed] The m/s that no body may exceed.
 */

/**
 * @typedef {object} ClassInfo A class of agents, such as cars, with the radii of its ring.
 * @property {string} name
 * @property {string} motion "drive", "rail", "walk" or "fly".
 * @property {number} near
 * @property {number} far
 * @property {number} keep
 */

/**
 * @typedef {object} TypeInfo A type of agent, such as a sedan.
 * @property {string} name
 * @property {number} agent_class An index into the classes.
 * @property {string} role
 * @property {number} length
 * @property {number} width
 * @property {number} height
 * @property {Record<string, any>} components
 */

/** @typedef {{classes: ClassInfo[], types: TypeInfo[]}} Catalog What agents refer to by index. */
/** @typedef {{name: string, tick: number, data: any}} GameEvent Something that the server tells unasked. */
/** @typedef {{type: string} & Record<string, any>} Message A map, or `{type: "snapshot"}`. */

/** The server refused a command, a query, a download or the client itself. The message is its reason. */
export class RefusedError extends Error {
  name = "RefusedError";
}

/** A link that cannot be used. The message never repeats it, since it may hold a token. */
export class LinkError extends Error {
  name = "LinkError";
}

/** Bytes that are not a message of the protocol. */
export class ProtocolError extends Error {
  name = "ProtocolError";
}
