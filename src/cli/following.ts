/** Stays with a run until it ends: shows its progress, and asks its gates or says how to answer them. */
import { setMaxListeners } from "node:events";
import type { RunEventRecord } from "../client/events.ts";
import type { Answer } from "../operations/gates.ts";
import type { AnswerRecord, GateRecord, RunRecord } from "../operations/records.ts";
import { isSettled } from "../protocol/runs.ts";
import type { Json } from "../values/json.ts";
import { messageOf } from "../values/text.ts";
import { exitCodeOf } from "./exit.ts";
import { ask } from "./terminal/asking.ts";
import type { Suggest } from "./terminal/commands.ts";
import type { Progress } from "./terminal/progress.ts";
import { describeGate, howToAnswer } from "./terminal/records.ts";
import { asJson, printable } from "./terminal/text.ts";

/** A fan-out can have 100,000 children, and each one that is followed holds a request. */
const MAX_CHILDREN_FOLLOWED = 32;

/** A run in this process, or on a server. */
export interface Followed {
  id: string;
  events: AsyncIterable<RunEventRecord>;
  /** Of a run below it, whose gates may be all that it waits for. */
  eventsOf(child: string, signal: AbortSignal): AsyncIterable<RunEventRecord>;
  /** Undefined once it has closed. */
  openGate(id: string): Promise<GateRecord | undefined>;
  answer(id: string, answer: Answer): Promise<AnswerRecord>;
  /** Returns once the commands that it suggests will work. */
  reach(): Promise<Suggest>;
}

/** Whether nobody else needs to answer. */
async function settleHere(run: Followed, gate: GateRecord, closed: AbortSignal): Promise<boolean> {
  for (let answer = await ask(gate, closed); answer; answer = await ask(gate, closed)) {
    try {
      return (await run.answer(gate.id, answer)).decided;
    } catch (error) {
      console.error(`  ${printable(messageOf(error))}`);
      if (gate.kind === "approval") break;
    }
  }
  return closed.aborted;
}

async function attend(
  run: Followed,
  id: string,
  progress: Progress,
  asks: boolean,
  closed: AbortSignal,
): Promise<void> {
  const gate = closed.aborted ? undefined : await run.openGate(id);
  if (!gate || closed.aborted) return;
  progress.say(describeGate(gate, progress.style));
  const isAsked = asks && gate.may_answer;
  if (isAsked && (await progress.lend(() => settleHere(run, gate, closed)))) return;
  const mayAnswer = gate.may_answer && !(isAsked && gate.required > 1);
  progress.say(howToAnswer({ ...gate, may_answer: mayAnswer }, await run.reach()));
}

export async function follow(run: Followed, progress: Progress, { asks }: { asks: boolean }): Promise<void> {
  const ended = new AbortController();
  setMaxListeners(0, ended.signal);
  // One gate at a time, while the events go on.
  let attending = Promise.resolve();
  const children = new Set<string>();
  const unfollowed = children.values();
  let taken = 0;
  let following = 0;

  function followChildren(): void {
    for (; following < MAX_CHILDREN_FOLLOWED && taken < children.size && !ended.signal.aborted; taken++, following++) {
      const child = unfollowed.next().value as string;
      watch(child, run.eventsOf(child, ended.signal))
        .catch(
          (error) => ended.signal.aborted || progress.say(printable(`cannot follow ${child}: ${messageOf(error)}`)),
        )
        .finally(() => {
          following--;
          followChildren();
        });
    }
  }

  async function watch(id: string, events: AsyncIterable<RunEventRecord>, shown?: Progress): Promise<void> {
    /** By step. Each aborts when its gate closes, whoever closed it. */
    const gates = new Map<string, AbortController>();
    try {
      for await (const event of events) {
        shown?.take(event);
        if (event.type === "paused" && event.cause !== "deployment")
          progress.say(`  To resume ${shown ? "it" : "a paused child"}: ${(await run.reach())("resume", id)}`);
        if (event.type === "step" && event.child) {
          children.add(event.child);
          followChildren();
        }
        if (
          event.type === "gate.decided" ||
          (event.type === "step" && (isSettled(event.status) || event.error !== null))
        ) {
          gates.get(event.step)?.abort();
          gates.delete(event.step);
        } else if (event.type === "gate.opened") {
          const closing = new AbortController();
          gates.get(event.step)?.abort();
          gates.set(event.step, closing);
          attending = attending
            .then(() => attend(run, event.gate, progress, asks, closing.signal))
            .catch((error) => progress.say(printable(`cannot show the gate ${event.gate}: ${messageOf(error)}`)));
        }
      }
    } finally {
      for (const closing of gates.values()) closing.abort();
    }
  }

  try {
    await watch(run.id, run.events, progress);
  } finally {
    ended.abort();
    await attending;
    progress.close();
  }
}

/** Prints the output of a run that has ended, and gives its exit code. */
export function conclude(run: RunRecord, output: Json): number {
  if (run.status === "completed" || output !== null) console.log(asJson(output));
  return exitCodeOf(run);
}
