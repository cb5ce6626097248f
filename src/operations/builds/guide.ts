/** What a model is told before it writes a workflow: the language, every kind, and what this deployment offers. */
import { kindListing } from "../../language/kind-records.ts";
import type { Policy } from "../../language/report.ts";
import type { Offer, Palette } from "../../protocol/designing.ts";
import { isObject, type Json, type JsonObject } from "../../values/json.ts";

const MAX_OFFERS = 100;

const LANGUAGE = `You write workflows for Stepwell, a durable workflow orchestrator. The user describes one. Answer with one \
YAML document in a \`\`\`yaml fence, and nothing else. Use only the kinds and fields listed below. Where you must guess, \
say so in a YAML comment.

\`\`\`yaml
name: refund
description: Pays a refund, with a sign-off for a large one
concurrency: {max_runs: unlimited}
inputs:
  schema: {type: object, required: [order, amount], properties: {order: {type: string}, amount: {type: number}}}
steps:
  start: {kind: manual}
  size:
    kind: branch
    depends_on: start
    cases: [{when: "inputs.amount > 500", goto: signoff}]
    default: pay
  signoff: {kind: approval, question: "Refund {{ inputs.amount }} on {{ inputs.order }}?", timeout: 7d}
  pay:
    kind: http
    depends_on: signoff
    method: POST
    url: https://billing.example.com/refunds
    json: {order: "{{ inputs.order }}", amount: "{{ inputs.amount }}"}
    retry: {max: 3, backoff: 2s}
  done: {kind: finish, depends_on: pay, output: "{{ steps.pay.output.json }}"}
\`\`\`

Rules:
- A name or a step id has letters, digits, _ and -. Prefer _ in step ids, which expressions name.
- There is one start at least, and one finish. A start has no depends_on. Every other step has depends_on, or is the \
target of a branch, a switch, on_error: "goto:<step>", on_timeout or on_deny.
- A step runs when all its dependencies have ended. Steps that do not depend on each other run at the same time.
- A body is {steps: {…}}, and branches is a map from names to bodies. A body has no start and no finish, and its \
first steps have no depends_on. Its result is its last step's output. foreach and batch give it item and index, and \
iterate gives it iteration and last.
- A string may hold {{ a.path }}, or be "CEL: an expression" or "\${ a JSONata expression }". Always quote such strings. \
They see inputs, steps.<id>.output, vars and run. A start's inputs see payload.
- Conditions (when, while, until, condition, filter) are plain CEL, with no {{ }}.
- A duration is written as 30s, 5m, 2h or 7d.
- http gives {status, headers, body, json}, approval {approved, by, comment}, classify {class}, route {choice}, \
summarize {summary}, agent its final text, workflow {run, status, output}, and foreach a list.
- Never write a credential. Call through a connector, or name a secret as {{secret:NAME}}.`;

function outline(schema: Json | undefined, depth: number): string {
  if (!isObject(schema)) return "";
  const { enum: options, properties, items } = schema;
  if (Array.isArray(options)) return `=${[...new Set(options)].join("|")}`;
  if (schema.const !== undefined) return `=${schema.const}`;
  if (isObject(items) && items.properties) return `[${outline(items, depth)}]`;
  return isObject(properties) && depth < 2 ? `{${fieldsOf(schema, depth + 1)}}` : "";
}

function fieldsOf({ properties, required }: JsonObject, depth = 0): string {
  const mark = (name: string): string => (Array.isArray(required) && required.includes(name) ? "*" : "");
  return Object.entries(properties ?? {})
    .map(([name, property]) => name + mark(name) + outline(property, depth))
    .join(", ");
}

function describeKinds(): string {
  const { kinds, common, workflow } = kindListing();
  const lines = kinds.map(({ name, variant, group, summary, schema, contains }) => {
    const fields = [fieldsOf(schema), contains && `${contains}*`].filter(Boolean).join(", ");
    return `- ${name}${variant ? ` with ${variant}` : ""} (${group}): ${summary}.${fields && ` Fields: ${fields}`}`;
  });
  return [
    `A * marks a required field. A document has: ${fieldsOf(workflow)}`,
    `Steps other than starts may have: ${fieldsOf(common)}`,
    `The kinds:\n${lines.join("\n")}`,
  ].join("\n\n");
}

function describeOffer({ step, description }: Offer, { actions }: Policy): string {
  const args = actions?.get(String(step.connector))?.operations?.get(String(step.action))?.schema();
  return `- ${JSON.stringify(step)}: ${description}${args ? ` (args: ${fieldsOf(args)})` : ""}`;
}

function describeDeployment({ agents, capabilities, workflows, names }: Palette, policy: Policy): string {
  const { email, runtime } = policy;
  const offers = [agents, capabilities, workflows].flatMap((section) => section.slice(0, MAX_OFFERS));
  return [
    "This deployment has no connectors, servers, peers or workflows but these:",
    ...offers.map((offer) => describeOffer(offer, policy)),
    `Streams: ${names.streams.join(", ") || "none"}. Secrets: ${runtime?.secrets.join(", ") || "none"}.`,
    ...(email ? [] : ["It has no mail server, so use no notify."]),
    ...(runtime?.opensRoutes ? [] : ["Use no webhook start and no wait on a webhook. webhook.wait is allowed."]),
    ...(runtime?.privateNetwork ? [] : ["Do not set allow_private."]),
  ].join("\n");
}

export const guideFor = (palette: Palette, policy: Policy): string =>
  [LANGUAGE, describeKinds(), describeDeployment(palette, policy)].join("\n\n");
