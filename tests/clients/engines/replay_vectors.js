// Replays the test vectors through the library that is named, and prints what it makes of them.
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const { ProtocolError, Replica, readLink, secretFor } = await import(pathToFileURL(process.argv[2]).href);
const vectors = JSON.parse(readFileSync(process.argv[3], "utf8"));

const camelCase = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
const snakeCase = (name) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
const inOrder = (rows) => rows.sort((a, b) => a[0] - b[0]);
const rows = (agents) => inOrder(agents.map((it) => vectors.columns.map((name) => it[camelCase(name)])));

function plain(value) {
  if (typeof value !== "object") return value;
  if (value[Symbol.iterator]) return Array.from(value, plain);
  const fields = Object.entries(value).filter(([, each]) => each !== undefined);
  return Object.fromEntries(fields.map(([name, each]) => [snakeCase(name), plain(each)]));
}

const tables = (chunk) => plain({ ...chunk, key: undefined, name: undefined, corner: undefined });

const READINGS = {
  tick: (replica, now) => replica.tickAt(now),
  sequence: (replica) => replica.sequence,
  pace: (replica) => replica.pace,
  agents: (replica, now) => rows(replica.agents(now)),
  exact: (replica) => rows(replica.agentsAt(replica.tick)),
  players: (replica) => Object.fromEntries(replica.players),
  game: ({ game }) =>
    structuredClone({ ...game, shown: [...game.shown], marked: Object.fromEntries(game.marked) }),
  sky: (replica, now) => [replica.hour(now), replica.sky.rain, replica.sky.fog],
  chunks: (replica) => Object.fromEntries([...replica.chunks].map(([name, chunk]) => [name, tables(chunk)])),
  signals: (replica, now) => inOrder(replica.signals(now).map(({ x, y, z, light }) => [x, y, z, light])),
  top_speeds: (replica) => replica.catalog.types.map((_, type) => replica.topSpeed(type)),
};

function replay(replica, { now, text, binary, expect }) {
  if (expect) {
    return Object.fromEntries(Object.keys(expect).map((name) => [name, READINGS[name](replica, now)]));
  }
  try {
    replica.feed(text ?? new Uint8Array(Buffer.from(binary, "base64")).buffer, now);
    return false;
  } catch (error) {
    if (error instanceof ProtocolError) return true;
    throw error;
  }
}

const secrets = vectors.secrets.map(({ link, secret }) => secretFor(secret, readLink(link).address));
const found = { secrets: await Promise.all(secrets) };
for (const { name, steps } of vectors.cases) {
  const replica = new Replica();
  found[name] = steps.map((step) => replay(replica, step));
}
console.log(JSON.stringify(found));
