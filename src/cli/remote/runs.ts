import { once } from "node:events";
import { ApiError } from "../../client/connection.ts";
import type { GateRecord, RunRecord, StepRecord } from "../../operations/records.ts";
import { hasEnded, type RunStatus } from "../../protocol/runs.ts";
import type { Json } from "../../values/json.ts";
import { didYouMean, shorten } from "../../values/text.ts";
import { EXIT, exitCodeAfter, exitCodeOf, UsageError } from "../exit.ts";
import { conclude, type Followed, follow } from "../following.ts";
import { type InputOptions, inputsOf } from "../given.ts";
import { canAsk } from "../terminal/asking.ts";
import { Progress } from "../terminal/progress.ts";
import { describeGate, describePause, howToAnswer, statusIn } from "../terminal/records.ts";
import { asJson, formatSpan, printable, type Style, table, timeTaken } from "../terminal/text.ts";
import { noteIfMore, type Remote } from "./remote.ts";

const MAX_INPUTS_SHOWN = 500;
const CALLED_BACK = ["webhook.wait", "wait"];
const MAX_OPEN_GATES_SHOWN = 10;

type StartOptions = InputOptions & { wait?: boolean; idempotencyKey?: string; start?: string };
type RetryOptions = { from?: string; latest?: boolean; wait?: boolean };
type CancelOptions = { reason?: string; compensate: boolean };
type ListOptions = { workflow?: string; status?: RunStatus; key?: string; parent?: string; limit: number };

const hasStatus = (error: unknown, status: number): boolean => error instanceof ApiError && error.status === status;

/** Prints the run's output, or under `--json` its record. Ctrl-C leaves the run alone. */
async function stayWith(remote: Remote, id: string, { asks }: { asks: boolean }): Promise<number> {
  const { client, suggest } = remote;
  const progress = new Progress();
  const leaving = new AbortController();
  once(process, "SIGINT").then(() => leaving.abort());
  const onOutage = (error: Error): void => progress.say(`${printable(error.message)}; waiting for the server`);
  const followed: Followed = {
    id,
    events: client.events(id, { signal: leaving.signal, onOutage }),
    eventsOf: (child, signal) => client.events(child, { signal }),
    openGate: (gate) =>
      client.approval(gate).catch((error) => (hasStatus(error, 409) ? undefined : Promise.reject(error))),
    answer: (gate, answer) => client.answer(gate, answer),
    reach: async () => suggest,
  };
  try {
    await follow(followed, progress, { asks });
  } catch (error) {
    if (!leaving.signal.aborted) throw error;
    console.error(`The run goes on. To follow it again: ${suggest("show", id, "--follow")}`);
    return exitCodeAfter("SIGINT");
  }
  const run = await client.run(id);
  if (!remote.json && run.status === "failed" && !run.retried_as)
    console.error(`To retry it, keeping its finished steps: ${suggest("retry", id)}`);
  if (!remote.json) return conclude(run, await client.output(run));
  console.log(asJson(run));
  return exitCodeOf(run);
}

export async function start(remote: Remote, workflow: string, options: StartOptions): Promise<number> {
  const { client } = remote;
  const { idempotencyKey, wait } = options;
  if (idempotencyKey !== undefined && !/^[ -~]+$/.test(idempotencyKey))
    throw new UsageError("--idempotency-key must be ASCII text, and not empty");
  const order = { inputs: await inputsOf(options), start: options.start, idempotencyKey };
  const run = await client.start(workflow, order).catch(async (error) => {
    if (!hasStatus(error, 404)) throw error;
    const names = (await client.workflows()).map(({ name }) => name);
    throw new UsageError(error.message + didYouMean(workflow, names));
  });
  return handOver(remote, run, wait);
}

export const retry = async (remote: Remote, id: string, { wait, ...order }: RetryOptions): Promise<number> =>
  handOver(remote, await remote.client.retry(id, order), wait);

async function handOver(remote: Remote, run: RunRecord, wait = false): Promise<number> {
  const { print, suggest } = remote;
  if (wait) {
    console.error(printable(`Following run ${run.id} of ${run.workflow}.`));
    return stayWith(remote, run.id, { asks: canAsk() });
  }
  // The id alone, so that `id=$(stepwell start …)` works.
  print(run, () => printable(run.id));
  if (!remote.json && process.stdout.isTTY) console.error(`To follow it: ${suggest("show", run.id, "--follow")}`);
  return EXIT.ok;
}

export async function list(
  { client, print, style }: Remote,
  { workflow, status, key, parent, limit }: ListOptions,
): Promise<void> {
  const found = await client.runs({ workflow, status, key, parent, limit: limit + 1 });
  const runs = found.slice(0, limit);
  const rows = runs.map((run) => [
    printable(run.id),
    printable(run.workflow),
    statusIn(style, run.status),
    `${timeTaken(run.created_at, null)} ago`,
    run.finished_at ? timeTaken(run.created_at, run.finished_at) : "",
    printable(shorten(run.key ?? "", 30)),
    printable(shorten(run.error ?? "", 60)),
  ]);
  print({ runs }, () =>
    runs.length ? table([["RUN", "WORKFLOW", "STATUS", "STARTED", "TOOK", "KEY", "ERROR"], ...rows]) : "No runs.",
  );
  noteIfMore(found, limit);
}

function stepTable(style: Style, steps: [id: string, step: StepRecord][]): string {
  const rowOf = ([id, step]: [string, StepRecord]): string[] => [
    printable(id),
    printable(step.kind),
    statusIn(style, step.status),
    step.attempt ? String(step.attempt) : "",
    step.kept ? "kept" : timeTaken(step.started_at, step.finished_at),
    printable(shorten(step.error ?? "", 200)),
  ];
  return table([["STEP", "KIND", "STATUS", "ATTEMPTS", "TIME", "ERROR"], ...steps.map(rowOf)]);
}

/** A gate is described by itself. */
function describeWait([id, { kind, status, url, waits_for, due_at }]: [string, StepRecord]): string[] {
  if (status !== "suspended" || (url && !CALLED_BACK.includes(kind))) return [];
  const what = url ? `a POST to ${url}` : waits_for;
  const until = due_at && `until ${due_at} (in ${formatSpan(Math.max(0, Date.parse(due_at) - Date.now()))})`;
  return what || until ? [printable([id, "waits", until, what && `for ${what}`].filter(Boolean).join(" "))] : [];
}

function describeRun({ style, suggest }: Remote, run: RunRecord, output: Json, gates: GateRecord[]): string {
  const { compensation: tally } = run;
  const facts = {
    Run: run.id,
    Workflow: `${run.workflow} (version ${run.hash.slice(0, 12)})`,
    "Waits for": run.waits_for ?? null,
    Paused: run.pauses?.map(describePause).join("; ") ?? null,
    "Pauses before": run.breakpoint ?? null,
    Error: run.error,
    Compensations: tally ? `${tally.done} done, ${tally.failed} failed, ${tally.left} left` : null,
    Key: run.key,
    Parent: run.parent,
    "Retry of": run.retry_of ?? null,
    "Retried as": run.retried_as ?? null,
    Started: `${run.created_at}${run.principal ? ` by ${run.principal}` : ""}`,
    Took: run.finished_at && timeTaken(run.created_at, run.finished_at),
    Inputs: shorten(JSON.stringify(run.inputs), MAX_INPUTS_SHOWN),
  };
  const head = Object.entries(facts).flatMap(([label, text]) =>
    text === null ? [] : [[style("dim", label), printable(text)]],
  );
  const steps = Object.entries(run.steps);
  const undone = steps.flatMap(([id, { compensation }]): typeof steps =>
    compensation ? [[`${id}.compensate`, compensation]] : [],
  );
  const waits = steps.flatMap(describeWait).join("\n");
  return [
    table(head.toSpliced(2, 0, [style("dim", "Status"), statusIn(style, run.status)])),
    stepTable(style, [...steps, ...undone]),
    ...(Object.values(run.steps).some(({ child }) => child)
      ? [`Its children: ${suggest("runs", "--parent", run.id)}`]
      : []),
    ...(waits ? [waits] : []),
    ...gates.map((gate) => `${describeGate(gate, style)}\n${howToAnswer(gate, suggest)}`),
    ...(output === null ? [] : [`${style("dim", "Output")}\n${asJson(output)}`]),
  ].join("\n\n");
}

export async function show(remote: Remote, id: string, options: { follow?: boolean }): Promise<number> {
  const { client } = remote;
  const run = await client.run(id);
  if (options.follow) return stayWith(remote, run.id, { asks: false });
  if (remote.json) console.log(asJson(run));
  else {
    const gates = hasEnded(run.status) ? [] : await client.approvals({ run: id, limit: MAX_OPEN_GATES_SHOWN });
    console.log(describeRun(remote, run, await client.output(run), gates));
  }
  return EXIT.ok;
}

export async function steps({ client, print, style }: Remote, id: string, { limit }: { limit: number }): Promise<void> {
  const found = await client.steps(id, { limit: limit + 1 });
  const steps = found.slice(0, limit);
  const byId = steps.map((step): [string, StepRecord] => [step.id, step]);
  const parts = [stepTable(style, byId), byId.flatMap(describeWait).join("\n")];
  print({ steps }, () => (steps.length ? parts.filter(Boolean).join("\n\n") : "No step inside a body has begun."));
  noteIfMore(found, limit);
}

/** A run that was already compensating keeps the status that it was to end with. */
function describeCancelled({ id, workflow, status, compensation }: RunRecord): string {
  const run = `run ${id} of ${workflow}`;
  if (status === "cancelled") return `Cancelled ${run}.`;
  if (hasEnded(status)) return `Stopped the compensations of ${run}, which ended ${status}.`;
  if (!compensation) return `Cancelling ${run}.`;
  return `Compensating ${run}, which will end ${compensation.ends_as}. To end it now, add --no-compensate.`;
}

export async function cancel(
  { client, print }: Remote,
  id: string,
  { reason, compensate }: CancelOptions,
): Promise<void> {
  const run = await client.cancel(id, reason, compensate);
  print(run, () => printable(describeCancelled(run)));
}
