/** A connector's actions: the operations of its OpenAPI document, or the tools of its MCP server. */
import type { JsonObject } from "../values/json.ts";
import { didYouMean, shorten } from "../values/text.ts";
import type { HttpReply } from "./calls.ts";
import type { ToolResult } from "./mcp-calls.ts";

/** `key` is the idempotency key, and `meta` is for an MCP server. */
export type ActionCall = {
  type: "action";
  connector: string;
  action: string;
  args: JsonObject;
  key?: string;
  meta: JsonObject;
};

export type ActionReply = { http: HttpReply } | { tool: ToolResult };

export type Parameter = {
  name: string;
  in: "path" | "query" | "header" | "cookie";
  required: boolean;
  /** `json` stands for a parameter that has a media type in place of a style. */
  style: string;
  explode: boolean;
};

export type Body = {
  mediaType: string;
  required: boolean;
  /** The properties that its schema declares, and those of them that a request must have. */
  fields: string[];
  needs: string[];
  /** Whether it may have others. */
  isOpen: boolean;
};

export interface Operation {
  method: string;
  path: string;
  description: string;
  parameters: Parameter[];
  body?: Body;
  /** Why it cannot be called. */
  unsupported?: string;
  /** Of a step's `args`. In a large document it takes a while to make. */
  schema(): JsonObject;
}

export type Operations = ReadonlyMap<string, Operation>;

export const unknownAction = (connector: string, action: string, known: Iterable<string>): string =>
  `connector "${connector}" has no action "${shorten(action, 130)}"${didYouMean(action, known)}`;

/** The arguments that are no parameter are the body's fields, unless `body` is the only one and gives it whole. */
export function bodyKeysOf({ parameters, body }: Operation, args: JsonObject): { keys: string[]; isWhole: boolean } {
  const keys = Object.keys(args).filter((key) => !parameters.some(({ name }) => name === key));
  const isField = body?.fields.includes("body") && typeof args.body !== "object";
  return { keys, isWhole: body !== undefined && keys.length === 1 && keys[0] === "body" && !isField };
}

/** Only names are checked, since the server is the judge of values. */
export function faultsInArgs(action: string, operation: Operation, args: JsonObject): string[] {
  const { parameters, body, unsupported } = operation;
  if (unsupported) return [`action "${action}" ${unsupported}`];
  const { keys, isWhole } = bodyKeysOf(operation, args);
  const { fields = [], needs = [], isOpen = false, required = false } = body ?? {};
  const names = [...parameters.map(({ name }) => name), ...fields];
  const unknown = isWhole || isOpen ? [] : keys.filter((key) => !fields.includes(key));
  const missing = new Set([
    ...parameters.flatMap(({ name, required }) => (required && (args[name] ?? null) === null ? name : [])),
    ...(!isWhole && (required || keys.length) ? needs.filter((name) => !Object.hasOwn(args, name)) : []),
  ]);
  return [
    ...unknown.map((key) => `action "${action}" takes no argument "${shorten(key, 70)}"${didYouMean(key, names)}`),
    ...[...missing].map((name) => `action "${action}" needs the argument "${name}"`),
  ];
}
