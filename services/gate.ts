/**
 * The durable promises behind one gate. A vote, the timeout and a withdrawal each claim the next numbered
 * promise, so however they race, there is one order of ballots and one outcome.
 */
import * as restate from "@restatedev/restate-sdk";
import type { Act } from "../src/protocol/audit.ts";
import {
  type Ballot,
  ballotName,
  type Casting,
  type CastResult,
  isVote,
  outcomeOf,
  refusalOf,
  type Vote,
} from "../src/protocol/gates.ts";
import { letter } from "../src/protocol/letters.ts";
import { type Host, opening, Peers } from "./handlers.ts";
import { recordActs } from "./reporting.ts";

const ALREADY_RESOLVED = 409;

/** Resolves the promise, or gives the value that it already has. */
export async function claim<Value>(
  ctx: restate.WorkflowSharedContext,
  name: string,
  value: Value,
): Promise<Value | undefined> {
  const promise = ctx.promise<Value>(name);
  try {
    await promise.resolve(value);
    return undefined;
  } catch (error) {
    if (error instanceof restate.TerminalError && error.code === ALREADY_RESOLVED) return await promise.get();
    throw error;
  }
}

const ACTION_OF = { approve: "gate.approved", deny: "gate.denied", answer: "gate.answered" } as const;

/** An answer is the run's data, and stays with the run. */
function actOf(vote: Vote, about: Pick<Act, "workflow" | "run">, where: Act["details"]): Act {
  const said = vote.type === "answer" ? { override: vote.override } : { comment: vote.comment };
  return { at: vote.at, action: ACTION_OF[vote.type], by: vote.by, ...about, details: { ...where, ...said } };
}

export function gateService(host: Host): restate.WorkflowDefinition<string, unknown> {
  async function cast(
    ctx: restate.WorkflowSharedContext,
    { run, workflow, step, ticket, required, deadlineAt, ballot: offered }: Casting,
  ): Promise<CastResult> {
    // After an outage, a late vote can be here before the run's own alarm.
    const isLate = isVote(offered) && deadlineAt !== null && offered.at > deadlineAt;
    const ballot: Ballot = isLate ? { type: "timeout" } : offered;
    const ballots: Ballot[] = [];
    for (;;) {
      const refusal = refusalOf(ballot, ballots, required);
      if (refusal) return refusal;
      const earlier = await claim(ctx, ballotName(ballots.length), ballot);
      ballots.push(earlier ?? ballot);
      if (!earlier) break;
    }
    if (isVote(ballot)) recordActs(ctx, host, [actOf(ballot, { workflow, run }, { step, gate: ctx.key })]);
    const outcome = outcomeOf(ballots, required);
    if (outcome && outcome.type !== "withdrawn")
      new Peers(ctx, host).postKeyed(letter("Run", run, "event", { type: "gate", ticket, outcome }), ctx.key);
    if (isLate) return { type: "closed", outcome: "timeout" };
    return { type: "counted", votes: ballots.filter(isVote), decided: outcome !== undefined };
  }

  return restate.workflow({
    name: `${host.restate.prefix}Gate`,
    handlers: {
      // Restate deletes the promises at its next cleanup after this has run. With no retention, it never would.
      run: restate.handlers.workflow.workflow({ ingressPrivate: true }, async () => null),
      cast: restate.handlers.workflow.shared(opening(cast)),
    },
    options: { workflowRetention: { seconds: 1 } },
  });
}
