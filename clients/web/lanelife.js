// Lanelife's client library for JavaScript: `connect` for a game, and `Replica` with no socket at all.
// Positions are metres: +X east, +Y up, +Z south. A heading is in radians, 0 along +Z and π/2 along +X.
export * from "./library/messages.js";
export * from "./library/clock.js";
export * from "./library/agents.js";
export * from "./library/chunks.js";
export * from "./library/game.js";
export * from "./library/replica.js";
export * from "./library/links.js";
export * from "./library/requests.js";
export * from "./library/client.js";
export * from "./library/scenery.js";
