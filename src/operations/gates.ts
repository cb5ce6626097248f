/** Approvals and questions: finding the open ones, and answering them. */
import {
  type Ballot,
  type Gate,
  type GateOutcome,
  isVote,
  outcomeOf,
  runOfGate,
  type Vote,
} from "../protocol/gates.ts";
import type { Principal } from "../protocol/principals.ts";
import { isRunId } from "../protocol/reach.ts";
import { type Position, selectBallots, selectGates } from "../restate/listings.ts";
import type { Json } from "../values/json.ts";
import { JsonSchema } from "../values/json-schema.ts";
import { inMib, MAX_GATE_BYTES } from "../values/limits.ts";
import { shorten } from "../values/text.ts";
import { type Paging, pageOf, positionOf } from "./cursors.ts";
import type { Deployment } from "./deployment.ts";
import { barToAnswering, isOverride, maySeeGate, refuseAgent } from "./permissions.ts";
import { presentVote } from "./presenting.ts";
import { type AnswerRecord, type GateRecord, timeOf } from "./records.ts";
import { Refusal } from "./refusal.ts";
import { joinDecision } from "./runs.ts";

export type Answer = { decision?: "approve" | "deny"; comment?: string | null; answer?: Json; via?: Vote["via"] };
type GateFilter = { run?: string; workflow?: string };

const WHY_CLOSED: Record<GateOutcome["type"], string> = {
  decided: "the gate has already been decided",
  timeout: "the gate has timed out",
  withdrawn: "the gate has closed, since its step was cancelled",
};

function presentGate(principal: Principal, gate: Gate, ballots: Ballot[]): GateRecord {
  const { id, run, workflow, step, kind, question, details, schema, required } = gate;
  const times = { deadline: timeOf(gate.deadlineAt), opened_at: timeOf(gate.openedAt) };
  const standing = {
    required,
    votes: ballots.filter(isVote).map(presentVote),
    may_answer: !barToAnswering(principal, gate),
  };
  return { id, run, workflow, step, kind, question, details, schema, ...times, ...standing };
}

/** A gate whose last ballot is in is left out, though its run may not have heard yet. */
async function presentOpen({ restate }: Deployment, principal: Principal, gates: Gate[]): Promise<GateRecord[]> {
  const cast = await selectBallots(
    restate,
    gates.map(({ id }) => id),
  );
  return gates.flatMap((gate) => {
    const ballots = cast.get(gate.id) ?? [];
    return outcomeOf(ballots, gate.required) ? [] : [presentGate(principal, gate, ballots)];
  });
}

async function readGates(
  { restate }: Deployment,
  { run, workflow }: GateFilter,
  limit: number,
  after?: Position,
): Promise<Gate[]> {
  if (run === undefined) return selectGates(restate, workflow, limit, after);
  return isRunId(run) ? restate.call("Run", run, "gates", { after: after?.[1] ?? "", limit }) : [];
}

export async function listGates(
  deployment: Deployment,
  principal: Principal,
  { limit, cursor, ...filter }: GateFilter & Paging,
): Promise<{ approvals: GateRecord[]; next: string | null }> {
  const isWanted = (gate: Gate): boolean =>
    maySeeGate(principal, gate) && (filter.workflow ?? gate.workflow) === gate.workflow;
  const wanted: Gate[] = [];
  // Who may see a gate is decided here, not in SQL, so a page can take several reads, each larger than the last.
  for (let after = positionOf(cursor), batch = limit + 1; wanted.length <= limit; batch = Math.min(batch * 4, 10_000)) {
    const gates = await readGates(deployment, filter, batch, after);
    wanted.push(...gates.filter(isWanted));
    const last = gates[batch - 1];
    if (!last) break;
    after = [last.openedAt, last.id];
  }
  const { shown, next } = pageOf(wanted, limit, ({ openedAt, id }) => [openedAt, id]);
  return { approvals: await presentOpen(deployment, principal, shown), next };
}

/** The run's record says which gates exist, so an unknown id touches no promise. */
async function findGate(
  { restate }: Deployment,
  principal: Principal,
  id: string,
  known?: Gate,
): Promise<{ gate: Gate; open: boolean }> {
  const run = runOfGate(id);
  const found = known ? { gate: known, open: true } : isRunId(run) && (await restate.call("Run", run, "gate", { id }));
  if (!found || !maySeeGate(principal, found.gate))
    throw new Refusal("missing", `there is no gate "${shorten(id, 100)}"`);
  return found;
}

/** A withdrawal may still be on its way, but any other ballot is in before the gate closes. */
async function closedRefusal({ restate }: Deployment, { id, required }: Gate): Promise<Refusal> {
  const ballots = (await selectBallots(restate, [id])).get(id) ?? [];
  return new Refusal("conflict", WHY_CLOSED[outcomeOf(ballots, required)?.type ?? "withdrawn"]);
}

/** With `closed`, a gate that has closed is shown with its outcome, and not refused. */
export async function getGate(
  deployment: Deployment,
  principal: Principal,
  id: string,
  { closed = false } = {},
): Promise<GateRecord> {
  const { gate, open } = await findGate(deployment, principal, id);
  const ballots = (await selectBallots(deployment.restate, [id])).get(id) ?? [];
  const outcome = outcomeOf(ballots, gate.required)?.type ?? (open ? undefined : "withdrawn");
  const record = presentGate(principal, gate, ballots);
  if (!outcome) return record;
  if (!closed) throw new Refusal("conflict", WHY_CLOSED[outcome]);
  return { ...record, question: "", details: null, may_answer: false, outcome };
}

function voteOf(principal: Principal, gate: Gate, { decision, comment = null, answer, via }: Answer): Vote {
  const signed = { by: principal.id, at: Date.now(), via };
  if (gate.kind === "approval") {
    if (decision === undefined || answer !== undefined)
      throw new Refusal("malformed", 'an approval takes {"decision": "approve" or "deny"}');
    return { ...signed, type: decision, comment };
  }
  if (answer === undefined || decision !== undefined || comment)
    throw new Refusal("malformed", 'a human gate takes {"answer": …} and nothing else');
  if (Buffer.byteLength(JSON.stringify(answer)) > MAX_GATE_BYTES)
    throw new Refusal("unfit", `the answer is over the limit of ${inMib(MAX_GATE_BYTES)}`);
  const mismatch = new JsonSchema(gate.schema ?? { type: "string" }).mismatch(answer, "answer");
  if (mismatch) throw new Refusal("unfit", mismatch);
  return { ...signed, type: "answer", answer, override: isOverride(principal, gate) };
}

export async function answerGate(
  deployment: Deployment,
  principal: Principal,
  id: string,
  answer: Answer,
): Promise<AnswerRecord> {
  refuseAgent(principal, "answers a gate");
  const { gate, open } = await findGate(deployment, principal, id, deployment.openGates.find(id));
  const bar = barToAnswering(principal, gate);
  if (bar) throw new Refusal("forbidden", bar);
  if (!open) throw await closedRefusal(deployment, gate);
  const { run, workflow, step, ticket, required, deadlineAt } = gate;
  const result = await deployment.restate.call("Gate", id, "cast", {
    run,
    workflow,
    step,
    ticket,
    required,
    deadlineAt,
    ballot: voteOf(principal, gate, answer),
  });
  if (result.type === "closed") throw new Refusal("conflict", WHY_CLOSED[result.outcome]);
  if (result.type === "repeated") throw new Refusal("conflict", "you have already approved; it needs someone else");
  if (result.decided) joinDecision(deployment, gate, result.votes);
  return { id, run, decided: result.decided, votes: result.votes.map(presentVote) };
}
