/** A step's rendered fields: checked at load as far as they are known, and again once a run has filled them in. */
import { z } from "zod";
import { type Environment, Expression } from "../expressions/expression.ts";
import { PathExpression } from "../expressions/path.ts";
import { Template, type TemplateSite } from "../expressions/template.ts";
import type { Kind } from "../kinds/kind.ts";
import { positiveDuration } from "../values/duration.ts";
import { isObject, type JsonObject, type Path } from "../values/json.ts";
import { formatSecretReference, type SecretReference } from "../values/secret-text.ts";
import { type Checked, check } from "../values/shapes.ts";
import { didYouMean } from "../values/text.ts";
import { titleOf } from "./forms.ts";
import { isWithin, type Report } from "./report.ts";

export type Rendered = { timeout?: number; [field: string]: unknown };

type Schema = z.ZodObject<Record<string, z.ZodType>>;

const schemas = new WeakMap<Kind, Schema>();

export const renderedShapeOf = (kind: Kind): Record<string, z.ZodType> =>
  kind.group === "start"
    ? { ...kind.fields }
    : { ...kind.fields, timeout: kind.fields?.timeout ?? positiveDuration.optional() };

function schemaOf(kind: Kind): Schema {
  const schema = schemas.get(kind) ?? z.strictObject(renderedShapeOf(kind));
  schemas.set(kind, schema);
  return schema;
}

const warnOfUnresolved = (secret: SecretReference, path: Path, report: Report): void =>
  report.warn(path, `${formatSecretReference(secret)} is not resolved here, and stays literal text`);

function checkNames(expression: Expression, names: string[], path: Path, report: Report): void {
  if (expression instanceof PathExpression && expression.keys[0] === "memory" && !names.includes("memory"))
    report.error(path, "memory can be read only once there is a run, so not by a start or by the workflow's key");
  for (const reading of expression.readings)
    report.mentions.push({ ...reading, path: [...report.base, ...path], names });
  for (const secret of expression.secrets) warnOfUnresolved(secret, path, report);
  for (const root of new Set(expression.roots)) {
    if (names.includes(root)) continue;
    const hint = didYouMean(root, names) || `; write $\${${expression.source}} for the literal text`;
    report.error(path, `unknown name "${root}" in a \${…} expression${hint}`);
  }
}

/** Checks the expressions that a kind's literals hold. */
export function checkExpressionsIn(value: unknown, names: string[], path: Path, report: Report): void {
  if (value instanceof Expression) checkNames(value, names, path, report);
  else if (Array.isArray(value) || (isObject(value) && Object.getPrototypeOf(value) === Object.prototype)) {
    for (const [key, child] of Object.entries(value)) checkExpressionsIn(child, names, [...path, key], report);
  }
}

export const siteFor = (names: string[], report: Report): TemplateSite => ({
  onError: (message, path) => report.error(path, message),
  onExpression: (expression, path) => checkNames(expression, names, path, report),
  onSecret(secret, path, resolves) {
    const shown = formatSecretReference(secret);
    const { runtime } = report.policy;
    if (!resolves) warnOfUnresolved(secret, path, report);
    else if (runtime && secret.from === "secret-file")
      report.error(path, `a definition created at runtime may not name ${shown}`);
    else if (runtime && !runtime.secrets.includes(secret.name)) {
      report.error(path, `a definition created at runtime may name ${shown} only if agent.document_secrets lists it`);
    }
  },
});

export class Fields {
  readonly #kind: Kind;
  readonly #template: Template;
  readonly #constant: Rendered | undefined;
  /** The fields that have placeholders. */
  readonly #varying: [field: string, schema: z.ZodType][];
  readonly varying: string[];
  /** The other fields, once they have been parsed. */
  #fixed?: Rendered;
  /** For a workflow's test, which may ask what a step was given. */
  onRender?: (fields: unknown, environment: Environment) => void;

  constructor(kind: Kind, written: JsonObject, names: string[], report: Report) {
    this.#kind = kind;
    this.#template = new Template(written, { ...siteFor(names, report), placementAt: kind.placementAt });
    const { dynamicPaths, isConstant } = this.#template;
    const { value, findings } = this.#parse(this.#template.sketch());
    report.add(
      findings?.filter(({ path, atKey }) => atKey || !dynamicPaths.some((dynamic) => isWithin(path, dynamic))),
    );
    this.#constant = isConstant ? value : undefined;
    this.#varying = Object.entries(schemaOf(kind).shape).filter(([field]) => !this.isWrittenOut([field]));
    this.varying = this.#varying.map(([field]) => field);
  }

  isWrittenOut(path: Path): boolean {
    return !this.#template.dynamicPaths.some((dynamic) => isWithin(path, dynamic) || isWithin(dynamic, path));
  }

  /** `onFilled` sees the fields before they are checked, if any has a placeholder. */
  async render(environment: Environment, onFilled?: (filled: Rendered) => void): Promise<Rendered> {
    if (this.#constant && !this.onRender) return this.#constant;
    const filled = (await this.#template.render(environment)) as Rendered;
    this.onRender?.(filled, environment);
    if (this.#varying.length) onFilled?.(filled);
    return this.#parseVarying(filled) ?? this.#parseAll(filled);
  }

  /** With their values in place, but not parsed. */
  fill(environment: Environment): Promise<unknown> {
    return this.#template.render(environment);
  }

  #parseVarying(filled: Rendered): Rendered | undefined {
    if (!this.#fixed) return undefined;
    const fields = { ...this.#fixed };
    for (const [field, schema] of this.#varying) {
      const { success, data } = schema.safeParse(filled[field]);
      if (!success) return undefined;
      fields[field] = data;
    }
    return fields;
  }

  #parseAll(filled: Rendered): Rendered {
    const { value, findings } = this.#parse(filled);
    if (findings) throw new Error(findings.map(({ message }) => message).join("; "));
    this.#fixed = { ...value };
    for (const [field] of this.#varying) this.#fixed[field] = undefined;
    return value;
  }

  #parse(fields: unknown): Checked<Rendered> {
    return check(schemaOf(this.#kind), fields, titleOf(this.#kind));
  }
}
