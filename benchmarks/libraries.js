// Times the JavaScript library on the frames of a file, and prints its figures as JSON.
import { readFileSync } from "node:fs";
import { getHeapStatistics } from "node:v8";
import { Replica } from "../clients/web/lanelife.js";

const steps = JSON.parse(readFileSync(process.argv[2], "utf8"));
const replica = new Replica();
const [feeds, frames, growth] = [[], [], []];

function timed(times, work) {
  const began = performance.now();
  work();
  times.push(performance.now() - began);
}

for (const { now, text, binary } of steps) {
  const frame = text ?? new Uint8Array(Buffer.from(binary, "base64")).buffer;
  timed(feeds, () => replica.feed(frame, now));
  for (const later of [0, 1 / 60, 2 / 60]) timed(frames, () => replica.agents(now + later));
}
const { now } = steps.at(-1);
for (let round = 0; round < 21; round++) {
  const before = getHeapStatistics().used_heap_size;
  for (let frame = 0; frame < 100; frame++) replica.agents(now + frame / 1000);
  growth.push((getHeapStatistics().used_heap_size - before) / 100);
}
const median = (values) => Number(values.sort((a, b) => a - b)[values.length >> 1].toFixed(3));
const figures = { frame_ms: median(frames), snapshot_ms: median(feeds), bytes_per_frame: median(growth) };
console.log(JSON.stringify({ agents: replica.agents(now).length, ...figures }));
