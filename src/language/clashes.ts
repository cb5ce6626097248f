/** What only one step in a deployment may have: a webhook's path, and an A2A command. */
import { webhookPath } from "../kinds/webhook-fields.ts";
import type { Finding } from "../values/shapes.ts";
import { a2aTermsOf } from "./commands.ts";
import { type Definition, everyStepOf, type Step } from "./definition.ts";
import { fixedPathOf, webhookTermsOf } from "./webhooks.ts";

type Holder = Pick<Definition, "name" | "graph">;

/** A start has `methods`. A wait takes a POST, and may share its path with other waits. */
type WebhookRoute = { step: Step; path: string; methods?: string[] };

const webhookRoutesOf = ({ graph }: Pick<Definition, "graph">): WebhookRoute[] =>
  everyStepOf(graph).flatMap((step) => {
    const terms = webhookTermsOf(step);
    const path = terms?.path ?? webhookPath.safeParse(fixedPathOf(step)).data;
    return path === undefined ? [] : { step, path, methods: terms?.methods };
  });

const collide = (one: WebhookRoute, other: WebhookRoute): boolean =>
  one.path === other.path &&
  (one.methods ?? other.methods) !== undefined &&
  (one.methods ?? ["POST"]).some((method) => (other.methods ?? ["POST"]).includes(method));

/** The first of its paths that an earlier step of its own, or one of the `others`, takes with the same method. */
function pathClashOf(definition: Holder, others: Holder[]): Finding | undefined {
  const routes = webhookRoutesOf(definition);
  if (!routes.length) return undefined;
  const taken = others.flatMap((other) => webhookRoutesOf(other).map((route) => ({ ...route, workflow: other.name })));
  for (const route of routes) {
    const { step, path, methods } = route;
    const first = taken.find((other) => collide(route, other));
    if (first) {
      const message = `step "${step.site}": the path ${path} is taken by step "${first.step.site}" of workflow "${first.workflow}"`;
      return { path: methods ? ["steps", step.id, "path"] : ["steps"], message };
    }
    taken.push({ ...route, workflow: definition.name });
  }
}

const commandsOf = ({ name: workflow, graph }: Holder) =>
  graph.steps.flatMap((step) => {
    const command = a2aTermsOf(step)?.command;
    return command === undefined ? [] : { workflow, step: step.id, command };
  });

/** The first of its commands that an earlier start of its own, or one of the `others`, declares. */
function commandClashOf(definition: Holder, others: Holder[]): Finding | undefined {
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

export const clashOf = (definition: Holder, others: Holder[]): Finding | undefined =>
  pathClashOf(definition, others) ?? commandClashOf(definition, others);
