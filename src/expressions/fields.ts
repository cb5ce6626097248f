/** The fields that a step evaluates itself, compiled as the definition loads. */

import { z } from "zod";
import { type Json, typeName } from "../values/json.ts";
import type { SecretParts } from "../values/secret-text.ts";
import { json } from "../values/shapes.ts";
import { bounded } from "../values/size.ts";
import { messageOf } from "../values/text.ts";
import { CelExpression } from "./cel.ts";
import { type Environment, Expression, type Reading } from "./expression.ts";
import { parseParts } from "./placeholders.ts";
import { type Placement, Template } from "./template.ts";

class TemplateExpression extends Expression {
  override readonly roots: readonly string[];
  override readonly readings: readonly Reading[];
  readonly #template: Template;

  constructor(value: Json, placement: Placement = "text") {
    super(typeof value === "string" ? value : JSON.stringify(value));
    this.#template = new Template(value, {
      placementAt: () => placement,
      onSecret: (secret) => this.secrets.push(secret),
      onError(message) {
        throw new Error(message);
      },
    });
    this.roots = this.#template.roots;
    this.readings = this.#template.readings;
  }

  async evaluate(environment: Environment): Promise<Json> {
    return bounded((await this.#template.render(environment)) as Json);
  }
}

const cel = (source: string): Expression => new CelExpression(source.trim().replace(/^CEL:/, ""));

const compiledBy =
  <Input>(compile: (input: Input) => Expression) =>
  (input: Input, context: z.RefinementCtx): Expression => {
    try {
      return compile(input);
    } catch (error) {
      context.addIssue(messageOf(error));
      return z.NEVER;
    }
  };

/** CEL, with or without `CEL:`, or one `${…}` expression. */
export const condition = z.union([z.string(), z.boolean()]).transform(
  compiledBy((written) => {
    const source = String(written).trim();
    if (source.startsWith("{{")) throw new Error("a condition is CEL or ${…}: write the path without {{ }}");
    return source.startsWith("${") ? new TemplateExpression(source) : cel(source);
  }),
);

/** CEL, with or without `CEL:`, or a template. */
export const formula = json.transform(
  compiledBy((value) =>
    typeof value === "string" && !/\{\{|\$\{/.test(value) ? cel(value) : new TemplateExpression(value),
  ),
);

/** Text that may name secrets, and nothing else that a template may. */
export const secretText = z
  .string()
  .min(1)
  .transform((text, context): SecretParts => {
    try {
      const parts = parseParts(text);
      if (parts.every((part) => typeof part === "string" || "from" in part)) return parts;
      context.addIssue("only {{secret:NAME}} and {{secret-file:PATH}} can stand here");
    } catch (error) {
      context.addIssue(messageOf(error));
    }
    return z.NEVER;
  });

/** A template that is rendered apart from its step's fields. */
export const templated = (placement?: Placement) =>
  json.transform(compiledBy((value) => new TemplateExpression(value, placement)));

export const template = z
  .string()
  .min(1)
  .pipe(templated() as z.ZodType<Expression, string>);

export async function holds(expression: Expression, environment: Environment): Promise<boolean> {
  const value = await expression.evaluate(environment);
  if (typeof value === "boolean") return value;
  throw new Error(`"${expression.source}" must give true or false, not ${typeName(value)}`);
}
