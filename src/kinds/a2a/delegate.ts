/** The task's id is saved with the step, which then reads the task ever more seldom, and holds nothing in between. */

import { textOf } from "../../protocol/conversations.ts";
import { type Letter, letter } from "../../protocol/letters.ts";
import { parsedIfJson } from "../../protocol/mcp-calls.ts";
import type { PeerReply } from "../../protocol/peer-calls.ts";
import { isTerminal, STATE_OF, type Task } from "../../protocol/tasks.ts";
import type { Json, JsonObject } from "../../values/json.ts";
import { name, text } from "../../values/shapes.ts";
import { shorten } from "../../values/text.ts";
import { type Action, defineKind, done, fail, timeOut } from "../kind.ts";
import * as messages from "./messages.ts";

/** So the step hears of the task's end after about a tenth more of the time that the task took. */
const PAUSE = { firstMs: 100, growth: 1.1, maxMs: 30_000 };
const CANCEL_MS = 30_000;
/** An internal error, and too many requests. */
const PASSING_ERRORS = [-32603, -31429];

type Memo = {
  peer: string;
  /** The run, if the task is this attempt's alone. One with a fixed message id is left for a retry to follow. */
  cancelsFor?: string;
  task?: string;
  pauseMs: number;
  /** The last that was heard, for the error of a timeout. */
  news?: string;
};

const wordFor = (state = "unspecified"): string => state.replace("TASK_STATE_", "").replace("_", "-").toLowerCase();

function resultIn(parts: JsonObject[]): Json {
  if (!parts.length) return null;
  if (parts.every((part) => "text" in part)) return parsedIfJson(textOf(parts));
  const values = parts.map((part) => part.data ?? part.text ?? part);
  return values.length === 1 ? (values[0] as Json) : values;
}

function conclude({ id, status: { state, message }, artifacts = [] }: Task, peer: string): Action<Memo> {
  const said = message?.parts ?? [];
  if (state === STATE_OF.completed)
    return done(resultIn(artifacts.length ? artifacts.flatMap(({ parts = [] }) => parts) : said));
  const why = shorten(textOf(said), 500);
  const error = `task ${id} of peer "${peer}" ended as ${wordFor(state)}${why && `: ${why}`}`;
  return { ...fail(error), output: { task: id, state: wordFor(state), error: why || null } };
}

/** No step awaits this call's result. */
function cancelling({ peer, cancelsFor: run, task }: Memo): Letter[] {
  if (!run || !task) return [];
  const call = { type: "a2a", peer, op: "cancel", task } as const;
  const request = { run, ticket: `cancel ${task}`, site: "", call, timeoutMs: CANCEL_MS, atMostOnce: false };
  return [letter("Effect", undefined, "call", { request, detached: false })];
}

const follow = (memo: Memo, news: string): Action<Memo> => ({
  type: "wait",
  busy: true,
  wakeInMs: Math.round(memo.pauseMs),
  abandon: cancelling(memo),
  memo: { ...memo, news, pauseMs: Math.min(memo.pauseMs * PAUSE.growth, PAUSE.maxMs) },
});

export const a2aDelegate = defineKind({
  name: "a2a.delegate",
  group: "call",
  summary: "Gives an A2A peer a task, and waits for its result",
  output: "the task's result",
  defaultTimeoutMs: 120_000,
  remote: true,
  fields: { peer: name, objective: text.optional(), output_contract: text.optional(), ...messages.sendingFields },
  check: (written, limits) => [...messages.checkPeer(written.peer, limits, ["peer"]), ...messages.checkArgs(written)],
  warn: messages.warnIfEmpty("objective"),
  begin({ peer, objective, command, args, output_contract: contract, idempotency }, context): Action<Memo> {
    const asked = [...(objective?.trim() ? [{ text: objective }] : []), ...messages.commandParts(command, args)];
    if (!asked.length) return messages.failAsEmpty("objective");
    const parts = contract ? [...asked, { text: `Required output: ${contract}` }] : asked;
    return {
      type: "call",
      call: messages.sending(peer, messages.messageIdOf(idempotency, context), parts),
      memo: { peer, cancelsFor: idempotency ? undefined : context.run.id, pauseMs: PAUSE.firstMs },
    };
  },
  onReply(value: Json, memo: Memo): Action<Memo> {
    const reply = value as PeerReply;
    if ("message" in reply) return done(resultIn(reply.message.parts ?? []));
    if ("error" in reply) {
      const failure = messages.refusedBy(memo.peer, reply);
      return memo.task && PASSING_ERRORS.includes(reply.error.code) ? follow(memo, failure.error) : failure;
    }
    const { id, status } = reply.task;
    if (isTerminal(status.state)) return conclude(reply.task, memo.peer);
    return follow({ ...memo, task: id }, `it was ${wordFor(status.state)}`);
  },
  // A peer that is down for a while still has the task.
  onNoReply: (error, memo: Memo) => (memo.task ? follow(memo, error) : undefined),
  onWake: (memo: Memo) => ({
    type: "call",
    call: { type: "a2a", peer: memo.peer, op: "get", task: memo.task as string },
    memo,
  }),
  onTimeout: ({ peer, task, news }: Memo) => timeOut(`timed out waiting for task ${task} of peer "${peer}": ${news}`),
});
