/** The `a2a` starts of a definition. */
import type { A2aTerms } from "../kinds/a2a/start.ts";
import type { Finding } from "../values/shapes.ts";
import type { Definition, Step } from "./definition.ts";

export const a2aTermsOf = ({ kind, literals }: Step): A2aTerms | undefined =>
  kind.name === "a2a" ? (literals as A2aTerms) : undefined;

type Holder = Pick<Definition, "name" | "graph">;

const commandsOf = ({ name: workflow, graph }: Holder) =>
  graph.steps.flatMap((step) => {
    const command = a2aTermsOf(step)?.command;
    return command === undefined ? [] : { workflow, step: step.id, command };
  });

/** The first of its commands that an earlier start of its own, or one of the `others`, declares. */
export function commandClashOf(definition: Holder, others: Holder[]): Finding | undefined {
  const own = commandsOf(definition);
  const all = own.length ? [...others.flatMap(commandsOf), ...own] : [];
  for (const declared of own) {
    const { step, command } = declared;
    const first = all.find((other) => other.command === command);
    if (!first || first === declared) continue;
    const message = `step "${step}": the command ${command} is taken by step "${first.step}" of workflow "${first.workflow}"`;
    return { path: ["steps", step, "command"], message };
  }
}
