/** How a run stands, as a tool tells it. */
import { gateUrl } from "../../protocol/gates.ts";
import type { Principal } from "../../protocol/principals.ts";
import { hasEnded, isSettled, type RunStatus, type RunView } from "../../protocol/runs.ts";
import type { Json } from "../../values/json.ts";
import type { Deployment } from "../deployment.ts";
import { listGates } from "../gates.ts";
import { wholeValue } from "../presenting.ts";
import { awaitEnd, findRun, type Patience } from "../runs.ts";

/** MCP clients commonly give a call a minute. */
export const MAX_WAIT_MS = 50_000;
export const FIRST_LOOK_MS = 50;
const LONGEST_LOOK_MS = 1000;

type OpenGate = { question: string; url: string };

/** `output` and `error` are there once the run has ended. */
export type Standing = { run: string; status: RunStatus; gate?: OpenGate; output?: Json; error?: string | null };

/** Its own, or that of a child for which it waits. */
async function findOpenGate(deployment: Deployment, principal: Principal, run: RunView): Promise<OpenGate | undefined> {
  const [gate] = (await listGates(deployment, principal, { run: run.id, limit: 10 })).approvals;
  if (gate) return { question: gate.question, url: gateUrl((await deployment.catalog()).settings, gate.id) };
  for (const { child, status } of run.steps) {
    const below = child && !isSettled(status) && (await findRun(deployment, principal, child));
    const found = below && (await findOpenGate(deployment, principal, below));
    if (found) return found;
  }
}

/** The output comes whole, since a tool's caller cannot fetch an artifact. */
export async function standingOf(deployment: Deployment, principal: Principal, run: RunView): Promise<Standing> {
  const { id, status, error } = run;
  if (hasEnded(status)) {
    const output = await wholeValue(deployment, id, run.output);
    return { run: id, status, output, error };
  }
  // The run is durable, so its caller is told of it even if Restate goes away meanwhile.
  const gate = await findOpenGate(deployment, principal, run).catch(() => undefined);
  return { run: id, status, ...(gate && { gate }) };
}

/** Until the run ends or needs a person. A child's gate is no event of its parent, so this looks now and then. */
export async function awaitEndOrGate(
  deployment: Deployment,
  principal: Principal,
  known: RunView,
  { waitMs = MAX_WAIT_MS, signal }: Patience,
): Promise<Standing> {
  const until = Date.now() + Math.min(waitMs, MAX_WAIT_MS);
  for (let run = known, lookMs = FIRST_LOOK_MS; ; lookMs = Math.min(lookMs * 2, LONGEST_LOOK_MS)) {
    const standing = await standingOf(deployment, principal, run);
    if (hasEnded(run.status) || standing.gate || signal?.aborted || Date.now() >= until) return standing;
    const later = await awaitEnd(deployment, run, { waitMs: Math.min(lookMs, until - Date.now()), signal });
    if (later === run) return standing;
    run = later;
  }
}
