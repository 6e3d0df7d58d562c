// A game in TypeScript, for `tsc` to check against lanelife.d.ts.
import { type Agent, Scenery, connect } from "../../../clients/web/lanelife.js";

const client = await connect("https://example.org/#token=T", { name: "Ada", view: { mapReach: 300 } });
const agents: readonly Agent[] = client.agents();
client.move(client.welcome.start, agents[0].heading);
client.on("chat", (line) => line.text.toUpperCase());
client.on("taxi.fare", (data) => data.anything);
new Scenery(client, { load: async (glb) => glb.byteLength, unload: (size) => size.toFixed() });

// @ts-expect-error An agent has no such field.
agents[0].position;
// @ts-expect-error Nor has a line of chat.
client.on("chat", (line) => line.message);
// @ts-expect-error A link has no such state.
client.link === "online";
// @ts-expect-error Nor is there such an option.
connect("", { spectator: true });
