/** A workflow's `durable`. What an outsider has been told is accepted must outlive a crash, so some waits need it. */
import type { Json } from "../values/json.ts";
import { everyStepOf, type Graph, opensGates, type Step } from "./definition.ts";
import type { Report } from "./report.ts";

const outsiderOf = (step: Step): string | undefined =>
  opensGates(step)
    ? "a gate"
    : step.callback
      ? "a callback"
      : step.kind.form === "signal"
        ? "a signal wait"
        : undefined;

/** Undefined leaves it to `store.durability.work`. */
export function checkDurable(written: Json | undefined, graph: Graph | undefined, report: Report): boolean | undefined {
  const step = graph && everyStepOf(graph).find(outsiderOf);
  if (step && written === false) {
    const why = `step "${step.site}" is ${outsiderOf(step)}, and a crash would lose what it has accepted`;
    report.error(["durable"], `durable: false is not possible here: ${why}`);
  }
  return step ? true : typeof written === "boolean" ? written : undefined;
}
