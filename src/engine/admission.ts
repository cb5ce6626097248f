/**
 * A run takes a slot of its workflow and then one of the deployment, always in that order, before it sets out.
 * With no limit on either, it asks nobody.
 */
import { type Claim, DEPLOYMENT_POOL, type QueuePlace, type Verdict } from "../protocol/admission.ts";
import { letter } from "../protocol/letters.ts";
import { MAX_QUEUED_RUNS } from "../values/limits.ts";
import { sha256 } from "../values/text.ts";
import type { Machine } from "./machine.ts";
import { setOut, show } from "./opening.ts";

/** No step has this ticket. */
export const ADMISSION_TICKET = "(admission)";

export interface Admission {
  /** How many pools have let it in. */
  passed: number;
  /** The pools that must hear of its end. */
  joined: { pool: string; place?: QueuePlace }[];
}

type Pool = Pick<Claim, "limit" | "overflow" | "lane"> & { key: string; owner: string; setting: string };

function poolsOf({ definition: { concurrency, priority }, state }: Machine): Pool[] {
  const { workflow, key, parent, settings } = state;
  const pools: Pool[] = [];
  if (concurrency) {
    const { maxRuns: limit, overflow, byKey } = concurrency;
    pools.push({
      key: byKey ? `${workflow}/${sha256(key ?? "").slice(0, 32)}` : workflow,
      owner: `${byKey ? "its key in " : ""}workflow "${workflow}"`,
      setting: "concurrency.max_runs",
      limit,
      overflow,
      // Its ancestor holds a slot of the deployment, which the runs ahead of it would need.
      lane: parent && settings.maxRuns ? "child" : priority,
    });
  }
  if (settings.maxRuns) {
    const terms = { limit: settings.maxRuns, overflow: parent ? "pass" : "queue", lane: priority } as const;
    pools.push({ key: DEPLOYMENT_POOL, owner: "the deployment", setting: "limits.max_runs", ...terms });
  }
  return pools;
}

/** The pool that the run has asked, and that has not let it in. */
function awaitedPool(machine: Machine): Pool | undefined {
  const { status, admission } = machine.state;
  return status === "pending" && admission ? poolsOf(machine)[admission.passed] : undefined;
}

export async function seekAdmission(machine: Machine): Promise<void> {
  const { state, now } = machine;
  const pool = poolsOf(machine)[state.admission?.passed ?? 0];
  if (!pool) return setOut(machine);
  state.admission ??= { passed: 0, joined: [] };
  const { key, limit, overflow, lane } = pool;
  const claim = { run: state.id, ancestors: state.ancestors, asOf: state.createdAt, now, limit, overflow, lane };
  machine.commands.push({ type: "ask", ticket: ADMISSION_TICKET, letter: letter("Pool", key, "take", claim) });
}

/** A run that nobody has seen is never made. One that has waited somewhere is on record, and ends there. */
function turnAway(machine: Machine, turnedAway: "dropped" | "full", message: string): void {
  if (machine.isUnseen) machine.turnedAway = { turnedAway, message };
  machine.end("refused", message);
}

const fullQueue = ({ owner }: Pool): string => `the queue of ${owner} is full: ${MAX_QUEUED_RUNS} runs wait for a slot`;

export async function hearVerdict(machine: Machine, verdict: Verdict): Promise<void> {
  const pool = awaitedPool(machine);
  const { admission } = machine.state;
  if (!pool || !admission) return;
  const { key, owner, setting, limit } = pool;
  switch (verdict.type) {
    case "seated":
    case "passed":
      if (verdict.type === "seated") admission.joined.push({ pool: key });
      return admit(machine, key);
    case "queued":
      admission.joined.push({ pool: key, place: verdict.place });
      return show(machine, "pending", `a slot of ${owner} (${setting}: ${limit})`);
    case "dropped":
      return turnAway(
        machine,
        "dropped",
        `the run was dropped: ${owner} has no free slot (${setting}: ${limit}, on_overflow: drop)`,
      );
    case "full":
      return turnAway(machine, "full", fullQueue(pool));
  }
}

/** Without a `pool`, it is from whoever started the run as pending. */
export async function admit(machine: Machine, pool?: string): Promise<void> {
  const { status, admission } = machine.state;
  const isAwaited = admission ? pool !== undefined && awaitedPool(machine)?.key === pool : pool === undefined;
  if (status !== "pending" || !isAwaited) return;
  if (admission) admission.passed++;
  await seekAdmission(machine);
}

export function evict(machine: Machine, key: string): void {
  const pool = awaitedPool(machine);
  if (pool?.key === key)
    turnAway(machine, "full", `${fullQueue(pool)}, and one of a higher priority took this run's place`);
}

export function releaseSlots(machine: Machine): void {
  const { id: run, admission } = machine.state;
  machine.tell(admission?.joined.map(({ pool, place }) => letter("Pool", pool, "release", { run, place })));
  delete machine.state.admission;
}
