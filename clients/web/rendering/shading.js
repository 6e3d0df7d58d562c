// The types of /raw/shading.json, which holds all that this renderer shares with the desktop's.

/**
 * A quality tier of clients/shading/tiers.py.
 * @typedef {object} Tier
 * @property {string} name
 * @property {number} reach
 * @property {number} detail_reach
 * @property {number} agent_range
 * @property {number} models
 * @property {number} shadow_side
 * @property {number} samples
 * @property {boolean} fine
 * @property {number | null} most_pixels
 * @property {number} parked_reach
 * @property {number} light_reach
 * @property {number} fine_pixels
 * @property {number} rain_share
 */

/**
 * @typedef {object} Shading
 * @property {Record<string, string>} shaders
 * @property {Record<string, string>} constants
 * @property {{bytes: number, offsets: Record<string, number>}} frame The uniform block.
 * @property {Tier[]} tiers
 * @property {Record<string, any>} tuning The names of clients/shading/tuning.py.
 * @property {{scale: number[], tableWidth: number, haloRadius: number}} heat
 */

export {};
