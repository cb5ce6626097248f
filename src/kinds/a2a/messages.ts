/** What the steps that send a message share. */
import { z } from "zod";
import type { PeerCall, PeerReply } from "../../protocol/peer-calls.ts";
import { COMMAND_EXTENSION, COMMAND_KEY, dataPart, MAX_PARTS, PART_CONTENTS } from "../../protocol/tasks.ts";
import { type Json, type JsonObject, valueAt } from "../../values/json.ts";
import { type Finding, json, NAME_PATTERN, text } from "../../values/shapes.ts";
import { didYouMean, sha256, shorten } from "../../values/text.ts";
import { idempotency, keyOf } from "../calls/idempotency.ts";
import { type Failure, fail, failForGood, type Limits, type StepContext } from "../kind.ts";
import { commandName } from "./start.ts";

const fullPart = z
  .strictObject({
    text: text.optional(),
    data: json.refine((data) => data !== null, "A2A cannot carry null as a part's data").optional(),
    url: z.string().optional(),
    raw: z.string().optional(),
    filename: z.string().optional(),
    mediaType: z.string().optional(),
    metadata: z.record(z.string(), json).optional(),
  })
  .refine((part) => PART_CONTENTS.filter((key) => key in part).length === 1, {
    error: "a part holds one of text, data, url and raw",
  });

const part = z.union([z.string().transform((text) => ({ text })), fullPart]);

/** One text or one part stands for a list of it, and any other map for one data part. */
export const parts = z.union([
  z.array(part).min(1).max(MAX_PARTS),
  part.transform((one) => [one]),
  z.record(z.string(), json).transform((data) => [dataPart(data)]),
]) as z.ZodType<JsonObject[]>;

export const sendingFields = {
  command: commandName.optional(),
  args: z.record(z.string(), json).optional(),
  idempotency: idempotency.unwrap().default(false),
};

/** A name that is a template can be checked only at the call. */
export function checkPeer(peer: Json | undefined, { peers }: Limits, path: string[]): Finding[] {
  if (typeof peer !== "string" || !NAME_PATTERN.test(peer) || !peers || peers.includes(peer)) return [];
  return [{ path, message: `the configuration has no a2a peer "${peer}"${didYouMean(peer, peers)}` }];
}

export const checkArgs = (written: JsonObject): Finding[] =>
  "args" in written && !("command" in written) ? [{ path: ["args"], message: "args needs command", atKey: true }] : [];

const nothingToSend = (field: string): string => `there is nothing to send without ${field} or command`;

export const warnIfEmpty =
  (field: string) =>
  (written: JsonObject): Finding[] =>
    field in written || "command" in written ? [] : [{ path: [], message: nothingToSend(field) }];

export const failAsEmpty = (field: string): Failure => failForGood(nothingToSend(field));

export const commandParts = (op: string | undefined, args: JsonObject = {}): JsonObject[] =>
  op === undefined ? [] : [dataPart({ [COMMAND_KEY]: { ...args, op } })];

export const isCommand = ({ data }: JsonObject): boolean => valueAt(data, [COMMAND_KEY]) !== undefined;

/** Even without `idempotency`, a message that is sent again after a crash has the same id. */
export const messageIdOf = (written: z.output<typeof idempotency>, context: StepContext): string =>
  keyOf(written, context) ?? sha256(context.attemptId).slice(0, 32);

export const sending = (peer: string, messageId: string, parts: JsonObject[], contextId?: string): PeerCall => ({
  type: "a2a",
  peer,
  op: "send",
  message: {
    messageId,
    role: "ROLE_USER",
    parts,
    contextId,
    extensions: parts.some(isCommand) ? [COMMAND_EXTENSION] : undefined,
  },
});

export const refusedBy = (peer: string, { error }: Extract<PeerReply, { error: unknown }>): Failure => ({
  ...fail(`peer "${peer}" answered with error ${error.code}: ${shorten(error.message, 500)}`),
  output: { error },
});
