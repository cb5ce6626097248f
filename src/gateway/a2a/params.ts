/** The SDK makes text of whatever stands where text should, so the parameters are checked before it reads them. */
import { z } from "zod";
import { Refusal } from "../../operations/refusal.ts";
import { conversationName } from "../../protocol/conversations.ts";
import { MAX_PARTS, PART_CONTENTS, type ProtocolVersion } from "../../protocol/tasks.ts";
import { isObject } from "../../values/json.ts";
import { check } from "../../values/shapes.ts";

const part = z
  .object({
    text: z.string().nullish(),
    url: z.string().nullish(),
    raw: z.string().nullish(),
    data: z.unknown().optional(),
  })
  .refine((given) => PART_CONTENTS.filter((key) => (given[key] ?? null) !== null).length === 1, {
    error: "a part holds one of text, data, url and raw",
  });

const legacyPart = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("text"), text: z.string() }),
  z.object({ kind: z.literal("data"), data: z.object({}) }),
  z.object({ kind: z.literal("file"), file: z.object({}) }),
]);

const paramsWith = (role: z.ZodType, part: z.ZodType) =>
  z.object({
    id: z.string().nullish(),
    taskId: z.string().nullish(),
    contextId: z.string().nullish(),
    historyLength: z.int().min(0).nullish(),
    pageSize: z.int().min(0).max(100).nullish(),
    statusTimestampAfter: z.iso.datetime({ offset: true }).nullish(),
    configuration: z.object({ historyLength: z.int().min(0).nullish() }).nullish(),
    message: z
      .object({
        messageId: z.string().min(1).max(256),
        role,
        parts: z.array(z.unknown()).min(1).max(MAX_PARTS).pipe(z.array(part)),
        contextId: z.union([z.literal(""), conversationName]).nullish(),
        taskId: z.string().nullish(),
        extensions: z.array(z.string()).nullish(),
      })
      .optional(),
  });

const PARAMS = {
  "1.0": paramsWith(z.literal(["ROLE_USER", 1], { error: 'it must be "ROLE_USER"' }), part),
  "0.3": paramsWith(z.literal("user"), legacyPart),
};

/** The SDK also reads a field by its name in the proto file, such as `page_size`. */
function inCamelCase(given: unknown): unknown {
  if (!isObject(given)) return given;
  const renamed = Object.entries(given).map(([key, value]) => [
    key.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase()),
    key === "message" || key === "configuration" ? inCamelCase(value) : value,
  ]);
  return Object.fromEntries(renamed);
}

/** Gives them under the names by which they were checked. */
export function checkParams(given: unknown, version: ProtocolVersion): unknown {
  const params = inCamelCase(given);
  const [first] = check(PARAMS[version], params, "params").findings ?? [];
  if (first) throw new Refusal("malformed", first.message);
  return params;
}
