// Works out which level crossings are closed, as clients/play/crossings.py does.

/** @import { Agent, Catalog } from "../lanelife.js" */
/** @import { Vector } from "./vectors.js" */
import { dot, forward, placeOf, subtract } from "./vectors.js";

const WARNING_SECONDS = 3;
const TRAIN_BRAKE = 1.2; // m/s²
const CROSSING_RADIUS = 12; // m from a boom to the furthest track that it guards
const [BEND, GRADE] = [0.25, 0.04]; // m to the side, and up or down, for each metre ahead of a train
const SAME_LEVEL = 3.5; // m

/** Whether a train is at each hinge, or is bearing down on it. @param {Vector[]} hinges @param {readonly Agent[]} agents @param {Catalog} catalog */
export function closed(hinges, agents, { classes, types }) {
  // Trams have no booms.
  const isTrain = types.map(
    (type) => classes[type.agent_class].motion === "rail" && type.components.ambientRole?.track !== "light",
  );
  const trains = agents.filter((agent) => isTrain[agent.type]);
  return hinges.map((hinge) =>
    trains.some((train) => {
      const [half, speed] = [types[train.type].length / 2, Math.abs(train.speed)];
      const course = forward(train.heading + (train.speed < 0 ? Math.PI : 0));
      const offset = subtract(hinge, placeOf(train));
      const along = dot(offset, course);
      const warning = speed * WARNING_SECONDS + speed ** 2 / (2 * TRAIN_BRAKE);
      const ahead = Math.max(along - half, 0);
      return (
        Math.abs(along - warning / 2) < half + warning / 2 + CROSSING_RADIUS &&
        Math.abs(offset[0] * course[2] - offset[2] * course[0]) < CROSSING_RADIUS + ahead * BEND &&
        Math.abs(offset[1]) < SAME_LEVEL + ahead * GRADE
      );
    }),
  );
}
