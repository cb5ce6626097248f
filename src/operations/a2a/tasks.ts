/** Reading, following, listing and cancelling A2A tasks. */
import type { Principal } from "../../protocol/principals.ts";
import { isRunId } from "../../protocol/reach.ts";
import { RUN_STATUSES, type RunView } from "../../protocol/runs.ts";
import { INPUT_REQUIRED, isTerminal, STATE_OF, standingOf, type Task } from "../../protocol/tasks.ts";
import { selectTasks } from "../../restate/listings.ts";
import { readTask, taskOfDeed } from "../../restate/tasks.ts";
import { shorten } from "../../values/text.ts";
import { type Paging, pageOf, positionOf } from "../cursors.ts";
import type { Deployment } from "../deployment.ts";
import { maySeeRun, onlyOf } from "../permissions.ts";
import { Refusal } from "../refusal.ts";
import { cancelRun, follow } from "../runs.ts";
import { A2aRefusal } from "./refusals.ts";

export const noSuchTask = (id: string): Refusal => new Refusal("missing", `there is no task "${shorten(id, 70)}"`);

export type FoundTask = { task: Task; run?: RunView };

/** Someone else's task is missing, as an unknown one is. */
export async function lookUpTask(
  deployment: Deployment,
  principal: Principal,
  id: string,
): Promise<FoundTask | undefined> {
  if (!isRunId(id)) return undefined;
  const run = await deployment.restate.call("Run", id, "view", null);
  if (run) return maySeeRun(principal, run) ? { task: await readTask(deployment, run), run } : undefined;
  const notes = await deployment.restate.call("Task", id, "notes", null);
  return notes?.deed && maySeeRun(principal, notes.deed) ? { task: taskOfDeed(id, notes.deed, notes) } : undefined;
}

export async function findTask(deployment: Deployment, principal: Principal, id: string): Promise<FoundTask> {
  const found = await lookUpTask(deployment, principal, id);
  if (!found) throw noSuchTask(id);
  return found;
}

/** Nothing more happens to it until someone acts. */
export const isAtRest = ({ status: { state } }: Task): boolean => isTerminal(state) || state === INPUT_REQUIRED;

/** The task at each change, until it ends or `signal` aborts. */
export async function* changesOf(
  deployment: Deployment,
  { task, run }: FoundTask,
  signal: AbortSignal,
): AsyncGenerator<Task> {
  while (run && !isTerminal(task.status.state)) {
    const later = await follow(deployment, run.id, run.historyPages ?? 0, { signal });
    if (!later) return;
    const before = task;
    [run, task] = [later, await readTask(deployment, later)];
    if (standingOf(task) !== standingOf(before)) yield task;
  }
}

/** The task once it is at rest, or as it is when `signal` aborts. */
export async function awaitRest(deployment: Deployment, found: FoundTask, signal: AbortSignal): Promise<Task> {
  let { task } = found;
  if (isAtRest(task)) return task;
  try {
    for await (task of changesOf(deployment, found, signal)) if (isAtRest(task)) break;
  } catch {
    // The task is durable, so its caller is told of it even if Restate goes away meanwhile.
  }
  return task;
}

export async function cancelTask(deployment: Deployment, principal: Principal, id: string): Promise<Task> {
  const refuse = (message: string): Refusal => new A2aRefusal("TASK_NOT_CANCELABLE", message);
  const { state } = (await findTask(deployment, principal, id)).task.status;
  if (isTerminal(state) && state !== STATE_OF.cancelled) throw refuse(`the task has already ended as ${state}`);
  await cancelRun(deployment, principal, id).catch((error) => {
    throw error instanceof Refusal && error.reason === "conflict" ? refuse(error.message) : error;
  });
  return (await findTask(deployment, principal, id)).task;
}

export type TaskQuery = Paging & { conversation?: string; state?: string; since?: number };

/** Newest first. An output over `limits.inline_max_bytes` is given by its URL. */
export async function listTasks(
  deployment: Deployment,
  principal: Principal,
  { limit, cursor, state, ...more }: TaskQuery,
): Promise<{ tasks: Task[]; next: string | null; total: number }> {
  const { restate } = deployment;
  const gated = state === INPUT_REQUIRED ? true : state === STATE_OF.running ? false : undefined;
  const statuses = state && !gated ? RUN_STATUSES.filter((status) => STATE_OF[status] === state) : undefined;
  const filter = { ...more, gated, statuses, principal: onlyOf(principal) };
  const { runs, total } = await selectTasks(restate, filter, limit + 1, positionOf(cursor));
  const { shown, next } = pageOf(runs, limit, ({ createdAt, id }) => [createdAt, id]);
  const tasks = shown.map(async ({ id }) => {
    const run = await restate.call("Run", id, "view", null);
    return run ? readTask(deployment, run, run.inlineMaxBytes) : [];
  });
  return { tasks: (await Promise.all(tasks)).flat(), next, total };
}
