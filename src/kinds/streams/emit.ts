import { z } from "zod";
import type { Call, HttpCall, HttpReply } from "../../protocol/calls.ts";
import { type Letter, letter } from "../../protocol/letters.ts";
import type { PeerReply } from "../../protocol/peer-calls.ts";
import { type Appended, correlation, type StreamEvent, subject } from "../../protocol/streams.ts";
import { type Json, type JsonObject, valueAt } from "../../values/json.ts";
import { MAX_EVENT_BYTES } from "../../values/limits.ts";
import { type Finding, json, name } from "../../values/shapes.ts";
import { checkSize } from "../../values/size.ts";
import { shorten } from "../../values/text.ts";
import { checkPeer, commandParts, sending } from "../a2a/messages.ts";
import { url } from "../calls/http.ts";
import { type Action, defineKind, done, fail } from "../kind.ts";
import { checkDeclared } from "./declared.ts";

const MAX_LOGGED_LENGTH = 4000;
const OF_AN_EVENT = ["subject", "data", "correlation", "forward"];
const OF_A_NOTE = ["note", "audit", "value"];

const FORWARDED = "stream.forwarded";

const forward = z
  .strictObject({ webhook: url.optional(), allow_private: z.boolean().optional(), peer: name.optional() })
  .refine(({ webhook, peer }) => !webhook !== !peer, "it needs either webhook or peer")
  .refine(({ peer, allow_private }) => !peer || allow_private === undefined, "allow_private goes only with webhook");

type Receipt = Pick<StreamEvent, "id" | "seq" | "stream" | "subject">;
/** The data is kept only to be forwarded. */
type Memo = {
  /** Names the step in the log. */
  speaker: string;
  receipt: Receipt;
  forward?: z.output<typeof forward> & Pick<StreamEvent, "data" | "correlation">;
};

const logged = (level: "info" | "warn", message: string, fields?: Record<string, string>): Letter =>
  letter("Log", undefined, "write", { level, message: shorten(message, MAX_LOGGED_LENGTH), fields });

function checkForm(written: JsonObject): Finding[] {
  const isEvent = "stream" in written;
  const misplaced = (isEvent ? OF_A_NOTE : OF_AN_EVENT).filter((key) => key in written);
  const rule = isEvent ? "and stream exclude each other" : "needs stream";
  return [
    ...misplaced.map((key) => ({ path: [key], message: `${key} ${rule}`, atKey: true })),
    ...(isEvent && !("subject" in written) ? [{ path: ["stream"], message: "stream needs subject", atKey: true }] : []),
  ];
}

function forwarding({ webhook = "", allow_private = false, peer }: z.output<typeof forward>, event: StreamEvent): Call {
  if (peer) return sending(peer, event.id, commandParts(FORWARDED, { ...event }));
  const headers: HttpCall["headers"] = [
    ["Content-Type", ["application/json"]],
    ["Idempotency-Key", [event.id]],
  ];
  const target = new URL(webhook).href;
  return {
    type: "http",
    method: "POST",
    url: target,
    headers,
    body: JSON.stringify(event),
    allowPrivate: allow_private,
  };
}

/** The stream has the event, so the step is done whatever became of the copy. */
const unforwarded = (why: string, { speaker, receipt }: Memo): Action<Memo> => ({
  ...done(receipt),
  tell: [logged("warn", `${speaker} could not forward event ${receipt.seq} of stream "${receipt.stream}": ${why}`)],
});

export const emit = defineKind({
  name: "emit",
  group: "call",
  summary: "Appends an event to a stream, or writes a note or an audit record to the log",
  output: "`{id, seq, stream, subject}` for an event, else its `value`",
  defaultTimeoutMs: 30_000,
  fields: {
    stream: name.optional(),
    subject: subject.optional(),
    data: json.default(null),
    correlation: correlation.default(null),
    forward: forward.optional(),
    note: json.optional(),
    audit: json.optional(),
    value: json.default(null),
  },
  placementAt: ([field, inner]) => (field === "forward" && inner === "webhook" ? "url" : "text"),
  check: (written, limits) => [
    ...checkForm(written),
    ...checkDeclared(written, limits),
    ...checkPeer(valueAt(written, ["forward", "peer"]), limits, ["forward", "peer"]),
  ],
  begin(fields, { id: step, run, idempotencyKey: id }): Action<Memo> {
    const { stream, subject = "", data, correlation, forward } = fields;
    const speaker = `step "${step}" in run ${run.id} of workflow "${run.workflow}"`;
    if (stream === undefined) {
      const about = { run: run.id, workflow: run.workflow, step };
      const tell = (["note", "audit"] as const).flatMap((key) =>
        fields[key] === undefined
          ? []
          : logged("info", `${key} from ${speaker}: ${JSON.stringify(fields[key])}`, { event: key, ...about }),
      );
      return { ...done(fields.value), tell };
    }
    checkSize("the event's data", data, MAX_EVENT_BYTES);
    return {
      type: "wait",
      ask: letter("Stream", stream, "append", { id, subject, data, correlation, emitter: run.workflow }),
      memo: {
        speaker,
        receipt: { id, seq: 0, stream, subject },
        forward: forward && { ...forward, data, correlation },
      },
    };
  },
  onHeard(heard: Json, { speaker, forward, receipt: pending }: Memo): Action<Memo> {
    const appended = heard as Appended;
    if ("message" in appended) return fail(appended.message);
    const receipt = { ...pending, seq: appended.seq };
    if (!forward) return done(receipt);
    const event = { ...receipt, data: forward.data, correlation: forward.correlation, ts: appended.ts };
    return { type: "call", call: forwarding(forward, event), memo: { speaker, receipt } };
  },
  onReply(value: Json, memo: Memo) {
    const reply = value as HttpReply | PeerReply;
    if ("error" in reply) return unforwarded(reply.error.message, memo);
    return "status" in reply && reply.status >= 400
      ? unforwarded(`HTTP status ${reply.status}`, memo)
      : done(memo.receipt);
  },
  onNoReply: unforwarded,
  onTimeout: (memo: Memo) => (memo.receipt.seq ? unforwarded("it timed out", memo) : undefined),
});
