/** The gateway reads this start's fields for each request, so it has no keeper to arm. */

import { z } from "zod";
import { condition, template } from "../../expressions/fields.ts";
import { isTemplated } from "../../expressions/placeholders.ts";
import { rate } from "../../values/duration.ts";
import { isObject, type JsonObject } from "../../values/json.ts";
import { type Finding, name, oneOrMany } from "../../values/shapes.ts";
import { headerName, method } from "../calls/http.ts";
import { checkDeclared } from "../streams/declared.ts";
import { webhookAuth, webhookPath } from "../webhook-fields.ts";
import { defineStart } from "./start.ts";

const MAX_PARALLELISM = 1024;

const idempotency = z.union([
  z.boolean(),
  z.string().transform((written, context) => {
    const { data, error } = (isTemplated(written) ? template : headerName).safeParse(written);
    for (const { message } of error?.issues ?? []) context.addIssue(message);
    return data ?? z.NEVER;
  }),
]);

const literals = {
  path: webhookPath,
  methods: oneOrMany(method)
    .refine((methods) => methods.length > 0, "it needs one method at least")
    .default(["POST"]),
  auth: webhookAuth.optional(),
  filter: condition.optional(),
  idempotency: idempotency.default(true),
  respond: z.union([z.enum(["ack", "sync"]), z.strictObject({ status: z.int().min(200).max(299) })]).default("ack"),
  rate: rate.optional(),
  parallelism: z.int().min(1).max(MAX_PARALLELISM).optional(),
  on_overflow: z.enum(["reject", "queue", "drop"]).default("reject"),
  signal: template.optional(),
  into: z.strictObject({ stream: name, subject: template }).optional(),
};

export type WebhookTerms = z.output<z.ZodObject<typeof literals>>;

function* contradictionsIn(written: JsonObject): Generator<Finding> {
  if ("on_overflow" in written && !("parallelism" in written))
    yield { path: ["on_overflow"], message: "on_overflow needs parallelism", atKey: true };
  if (!("into" in written)) return;
  const forRuns = ["inputs", "parallelism"].filter((key) => key in written);
  for (const key of forRuns) yield { path: [key], message: `into starts no run, so it excludes ${key}`, atKey: true };
  if (written.respond === "sync")
    yield { path: ["respond"], message: "into starts no run, so it excludes respond: sync" };
}

export const webhook = defineStart({
  name: "webhook",
  summary: "Starts a run for each HTTP request to a path",
  output: ["method", "path", "query", "headers", "body", "raw_body"],
  literals,
  localNames: () => ["method", "path", "query", "headers", "body", "raw_body"],
  check: (written, limits) => [
    ...contradictionsIn(written),
    ...(isObject(written.into) ? checkDeclared(written.into, limits, ["into"]) : []),
  ],
  warn: ({ idempotency: key }) =>
    typeof key === "string" && /^(payload|body|query|headers)\.[\w.-]+$/.test(key)
      ? [
          {
            path: ["idempotency"],
            message: `idempotency is read as the name of a header; did you mean "{{ ${key} }}"?`,
          },
        ]
      : [],
});
