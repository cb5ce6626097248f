/** A value of a document with placeholders anywhere in it: compiled once, rendered often. */
import { asText, isObject, type Json, type JsonObject, type Path } from "../values/json.ts";
import { inMib, MAX_GATHERED_BYTES, MAX_VALUE_BYTES } from "../values/limits.ts";
import { formatSecretReference, type SecretParts, type SecretReference, SecretText } from "../values/secret-text.ts";
import { leastBytes } from "../values/size.ts";
import { messageOf } from "../values/text.ts";
import { type Environment, Expression, type Reading } from "./expression.ts";
import { joinHtml, splitRecipients } from "./mail.ts";
import { type Part, parseParts } from "./placeholders.ts";
import { joinPath, joinUrl } from "./url.ts";

const JOINERS = { url: joinUrl, path: joinPath, html: joinHtml, recipients: splitRecipients };

/** How values are placed in a string: as they are, beside secrets that a call resolves, or so that they stay values. */
export type Placement = "text" | "secrets" | keyof typeof JOINERS;

export interface TemplateSite {
  placementAt?(path: Path): Placement;
  onExpression?(expression: Expression, path: Path): void;
  onSecret?(secret: SecretReference, path: Path, resolves: boolean): void;
  onError(message: string, path: Path): void;
}

type Node =
  | { type: "constant"; value: unknown }
  | { type: "string"; parts: Part[]; placement: Placement }
  | { type: "list"; items: Node[] }
  | { type: "object"; shape: JsonObject; entries: [string, Node][] };

export class Template {
  readonly #root: Node;
  /** The expressions, in the order in which `build` takes their values. */
  readonly #expressions: Expression[] = [];
  /** Where the strings stand whose values only a run knows. */
  readonly dynamicPaths: Path[] = [];

  constructor(value: Json, site: TemplateSite) {
    this.#root = this.#compile(value, [], site);
  }

  get isConstant(): boolean {
    return this.dynamicPaths.length === 0;
  }

  get roots(): string[] {
    return this.#expressions.flatMap(({ roots }) => roots);
  }

  get readings(): Reading[] {
    return this.#expressions.flatMap(({ readings }) => readings);
  }

  /** The value with a stand-in for each placeholder, to check its shape before any run. */
  sketch(): unknown {
    return build(this.#root, () => "x");
  }

  /** JSON, but for a `SecretText` wherever a secret resolves. */
  async render(environment: Environment): Promise<unknown> {
    const values: Json[] = [];
    let bytes = 0;
    for (const expression of this.#expressions) {
      const rest = environment.meter.rest();
      if (rest) await rest;
      const result = expression.evaluate(environment);
      const value = result instanceof Promise ? await result : result;
      values.push(value);
      // A path costs nothing to follow, however much it finds, and all of that is about to be copied or walked.
      bytes += leastBytes(value);
      if (bytes > MAX_GATHERED_BYTES)
        throw new Error(`the placeholders' values are over the limit of ${inMib(MAX_GATHERED_BYTES)}`);
    }
    environment.meter.beginExpression();
    environment.meter.spend(bytes / 256);
    let next = 0;
    return build(this.#root, () => values[next++] ?? null);
  }

  #compile(value: Json, path: Path, site: TemplateSite): Node {
    if (typeof value === "string") return this.#compileString(value, path, site);
    const expressionsBefore = this.#expressions.length;
    let node: Node = { type: "constant", value };
    if (Array.isArray(value)) {
      node = { type: "list", items: value.map((item, index) => this.#compile(item, [...path, index], site)) };
    } else if (isObject(value)) {
      const entries = Object.entries(value);
      node = {
        type: "object",
        shape: value,
        entries: entries.map(([key, child]) => [key, this.#compile(child, [...path, key], site)]),
      };
    }
    return this.#expressions.length > expressionsBefore ? node : constant(node);
  }

  #compileString(text: string, path: Path, site: TemplateSite): Node {
    const placement = site.placementAt?.(path) ?? "text";
    let parts: Part[];
    try {
      parts = parseParts(text);
    } catch (error) {
      site.onError(messageOf(error), path);
      this.dynamicPaths.push(path);
      return { type: "constant", value: text };
    }
    parts = parts.map((part) => {
      if (typeof part === "string") return part;
      if (part instanceof Expression) {
        this.#expressions.push(part);
        site.onExpression?.(part, path);
        return part;
      }
      site.onSecret?.(part, path, placement === "secrets");
      return placement === "secrets" ? part : formatSecretReference(part);
    });
    const node: Node = { type: "string", parts, placement };
    if (!parts.some((part) => part instanceof Expression)) return constant(node);
    this.dynamicPaths.push(path);
    return node;
  }
}

const constant = (node: Node): Node => ({ type: "constant", value: build(node, () => null) });

function build(node: Node, nextValue: () => Json): unknown {
  switch (node.type) {
    case "constant":
      return node.value;
    case "list":
      return node.items.map((item) => build(item, nextValue));
    case "object": {
      const built: Record<string, unknown> = { ...node.shape };
      for (const [key, child] of node.entries) built[key] = build(child, nextValue);
      return built;
    }
    case "string":
      return buildString(node.parts, node.placement, nextValue);
  }
}

function buildString(parts: Part[], placement: Placement, nextValue: () => Json): unknown {
  if (parts.length === 1 && parts[0] instanceof Expression && placement !== "html") return nextValue();
  let length = 0;
  const filled: SecretParts = parts.map((part) => {
    if (!(part instanceof Expression)) return part;
    const text = asText(nextValue());
    length += text.length;
    if (length > MAX_VALUE_BYTES) throw new Error(`a rendered text is over the limit of ${inMib(MAX_VALUE_BYTES)}`);
    return text;
  });
  if (!filled.every((part) => typeof part === "string")) return new SecretText(filled);
  if (placement === "text" || placement === "secrets") return filled.join("");
  return JOINERS[placement](filled.map((text, index) => ({ text, isValue: parts[index] instanceof Expression })));
}
