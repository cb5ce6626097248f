import { z } from "zod";
import { isTemplated } from "../../expressions/placeholders.ts";
import { type ActionReply, bodyKeysOf, faultsInArgs, unknownAction } from "../../protocol/actions.ts";
import { parsedIfJson } from "../../protocol/mcp-calls.ts";
import { isObject, type Json, type JsonObject } from "../../values/json.ts";
import { type Finding, name } from "../../values/shapes.ts";
import { didYouMean } from "../../values/text.ts";
import { defineKind, done, type Limits } from "../kind.ts";
import { checkTool } from "../mcp/declared.ts";
import { args, concludeTool, metaOf } from "../mcp/tool.ts";
import { checkConnector, concludeRequest } from "./http.ts";
import { idempotency, keyOf } from "./idempotency.ts";

function checkAction({ connector, action, args = {} }: JsonObject, limits: Limits): Finding[] {
  const known = limits.actions?.get(String(connector));
  if (!known) return [];
  if (known.mcp) return checkTool(known.mcp, action, limits, "action");
  if (!known.openapi) {
    const message = `connector "${connector}" has neither openapi nor mcp, so it has no actions; use kind http`;
    return [{ path: ["connector"], message }];
  }
  if (!known.operations || typeof action !== "string" || isTemplated(action)) return [];
  const operation = known.operations.get(action);
  if (!operation)
    return [{ path: ["action"], message: unknownAction(String(connector), action, known.operations.keys()) }];
  return isObject(args) ? faultsInArgs(action, operation, args).map((message) => ({ path: ["args"], message })) : [];
}

/** A body may have fields that its schema does not declare, but most that are written are slips. */
function undeclaredArgs({ connector, action, args }: JsonObject, limits: Limits): Finding[] {
  const operation = limits.actions?.get(String(connector))?.operations?.get(String(action));
  const { fields = [], isOpen } = operation?.body ?? {};
  if (!operation || !isOpen || !fields.length || !isObject(args)) return [];
  const { keys, isWhole } = bodyKeysOf(operation, args);
  const names = [...fields, ...operation.parameters.map(({ name }) => name)];
  return (isWhole ? [] : keys.filter((key) => !fields.includes(key))).map((key) => ({
    path: ["args", key],
    message: `action "${action}" declares no argument "${key}", so it goes into the body${didYouMean(key, names)}`,
    atKey: true,
  }));
}

export const capability = defineKind({
  name: "capability",
  group: "call",
  summary: "Calls an action of a connector: an OpenAPI operation or an MCP tool",
  output: "the action's result",

  remote: true,
  fields: { action: z.string().min(1), args, idempotency },
  literals: { connector: name },
  check: (written, limits) => [...checkConnector(written, limits), ...checkAction(written, limits)],
  warn: undeclaredArgs,
  begin({ connector, action, args, idempotency }, context) {
    const key = keyOf(idempotency, context);
    const call = { type: "action", connector, action, args, key, meta: metaOf(key, context) } as const;
    return { type: "call", call, memo: { sentAt: context.now } };
  },
  onReply(value: Json, memo: { sentAt: number }) {
    const reply = value as ActionReply;
    if ("tool" in reply) return concludeTool(reply.tool);
    const concluded = concludeRequest(reply.http, memo);
    const output = reply.http.body ? parsedIfJson(reply.http.body) : null;
    return concluded.type === "done" ? done(output) : { ...concluded, output };
  },
});
