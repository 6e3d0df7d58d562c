// Prints what Khronos' validator finds in each file that is named, as JSON.
import { readFileSync } from "node:fs";
import validator from "gltf-validator";

const reports = [];
for (const file of process.argv.slice(2)) {
  const { issues, info } = await validator.validateBytes(new Uint8Array(readFileSync(file)), { maxIssues: 0 });
  reports.push({ faults: issues.messages.filter((each) => each.severity < 2), triangles: info.totalTriangleCount });
}
console.log(JSON.stringify(reports));
