// A game that does what each line of its input says, and answers with a line of its state.
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const { Client, Scenery, readLink } = await import(pathToFileURL(process.argv[2]).href);
let client, scenery, events, outcomes;
const drawn = new Set();

function note(promise) {
  const at = outcomes.push(null) - 1;
  promise.then(
    (result) => (outcomes[at] = { result }),
    (error) => (outcomes[at] = { refusal: error.message }),
  );
  return at;
}

const base64 = async (bytes) => Buffer.from(await bytes).toString("base64");

const ACTIONS = {
  read_link({ link }) {
    const { address, token } = readLink(link);
    return [address.href, token];
  },
  join({ link, options }) {
    client?.close();
    drawn.clear();
    [client, events, outcomes] = [new Client(link, options), [], []];
    client.on("event", ({ name, data }) => name === "marked" || events.push({ name, data }));
  },
  command: ({ name, payload }) => note(client.command(name, payload)),
  query: ({ name, payload }) => note(client.query(name, payload)),
  send_nan: () => note(client.command("chat.say", { text: [NaN] })),
  say_half_an_emoji: () => note(client.command("chat.say", { text: "a🚕".slice(0, 2) })),
  model: ({ type }) => note(base64(client.model(type))),
  scenery: ({ chunk }) => note(base64(client.fetch(`chunks/${chunk}.glb`).then((it) => it.arrayBuffer()))),
  follow_scenery() {
    let count = 0;
    scenery = new Scenery(client, { load: () => ++count, unload() {} });
  },
  loaded: () => (scenery.pending ? null : Object.fromEntries(scenery.loaded)),
  move: ({ pos }) => client.move(pos),
  move_body: ({ pos, heading, speed }) => client.moveBody(pos, heading, speed),
  forget_body: () => client.forgetBody(),
  hide: ({ hide }) => client.setView({ hide }),
  close: () => client.close(),
  state: () => ({
    ...Object.fromEntries(["link", "refusal", "problem", "queued"].map((name) => [name, client[name]])),
    session: client.session,
    welcome: client.welcome,
    sequence: client.sequence,
    players: Object.fromEntries(client.players),
    shown: Object.fromEntries(client.game.shown),
    chunks: [...client.chunks.keys()],
    agents: client.agents().map((agent) => drawn.add(agent) && agent),
    gone: [...drawn].filter((agent) => agent.gone).map((agent) => agent.id),
    events,
    outcomes,
  }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const order = JSON.parse(line);
  try {
    console.log(JSON.stringify({ result: ACTIONS[order.do](order) ?? null }));
  } catch (error) {
    console.log(JSON.stringify({ error: error.message }));
  }
}
client?.close();
