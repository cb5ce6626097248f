/** Reads a run as an A2A task, for the gateway and for push notifications alike. */
import { type Gate, gateUrl, outcomeOf } from "../protocol/gates.ts";
import { hasEnded, type RunSettings, type RunView } from "../protocol/runs.ts";
import {
  COMMAND_EXTENSION,
  type Deed,
  dataPart,
  INPUT_REQUIRED,
  STATE_OF,
  type Task,
  type TaskArtifact,
  type TaskNotes,
} from "../protocol/tasks.ts";
import type { Json, JsonObject } from "../values/json.ts";
import { MAX_VALUE_BYTES } from "../values/limits.ts";
import { sha256 } from "../values/text.ts";
import type { RestateClient } from "./client.ts";
import { selectBallots } from "./listings.ts";
import type { Store } from "./store.ts";

const MAX_SHOWN_GATES = 20;

export interface TaskSource {
  restate: RestateClient;
  store: Store;
  catalog(): Promise<{ settings: RunSettings }>;
}

const timeOf = (at: number): string => new Date(at).toISOString();

/** A gate whose last ballot is in is left out, though its run may not have heard yet. */
async function openGatesOf({ restate }: TaskSource, { id, status }: RunView): Promise<Gate[]> {
  const gates = hasEnded(status) ? [] : await restate.call("Run", id, "gates", { after: "", limit: MAX_SHOWN_GATES });
  const cast = await selectBallots(
    restate,
    gates.map(({ id }) => id),
  );
  return gates.filter(({ id, required }) => !outcomeOf(cast.get(id) ?? [], required));
}

/** A command's result is always data. */
const partOf = (value: Json, commanded = false): JsonObject =>
  typeof value === "string" && !commanded ? { text: value } : dataPart(value);

async function resultOf(source: TaskSource, { id, output }: RunView, maxBytes: number, commanded?: boolean) {
  if (!output || "value" in output)
    return (output?.value ?? null) === null ? undefined : partOf(output?.value ?? null, commanded);
  if (output.size <= maxBytes)
    return partOf(JSON.parse((await source.store.page(id, output.page)) || "null"), commanded);
  const { urls } = (await source.catalog()).settings;
  return { url: `${urls?.gateway ?? ""}/v1/artifacts/${id}.${output.page}`, mediaType: "application/json" };
}

const artifactsOf = (task: string, part: JsonObject | undefined, commanded?: boolean): TaskArtifact[] | undefined =>
  part && [
    { artifactId: `${task}.result`, name: "result", parts: [part], extensions: commanded ? [COMMAND_EXTENSION] : [] },
  ];

function asking(gates: Gate[], settings: RunSettings): JsonObject[] {
  const shown = gates.map(({ id, step, kind, question, details, schema, deadlineAt }) => ({
    ...{ id, step, kind, question, details, schema },
    deadline: deadlineAt === null ? null : timeOf(deadlineAt),
    url: gateUrl(settings, id),
  }));
  return [{ text: gates.map(({ question }) => question).join("\n") }, dataPart({ gates: shown })];
}

/** When it last stopped being `INPUT_REQUIRED`, as far as the top level tells. */
const workingSince = ({ createdAt, steps }: RunView): number =>
  Math.max(createdAt, ...steps.map(({ url, finishedAt = 0 }) => (url ? finishedAt : 0)));

/** An output over `maxBytes` is given by its URL. */
export async function readTask(source: TaskSource, run: RunView, maxBytes = MAX_VALUE_BYTES): Promise<Task> {
  const { id, conversation: contextId = id, workflow, error } = run;
  const [gates, notes] = await Promise.all([openGatesOf(source, run), source.restate.call("Task", id, "notes", null)]);
  const state = gates.length ? INPUT_REQUIRED : STATE_OF[run.status];
  const parts = gates.length ? asking(gates, (await source.catalog()).settings) : error ? [{ text: error }] : undefined;
  const messageId = sha256(JSON.stringify([id, gates.map((gate) => gate.id)])).slice(0, 32);
  const at = run.finishedAt ?? Math.max(workingSince(run), ...gates.map(({ openedAt }) => openedAt));
  const result = hasEnded(run.status) ? await resultOf(source, run, maxBytes, notes?.commanded) : undefined;
  return {
    id,
    contextId,
    status: {
      state,
      message: parts && { messageId, role: "ROLE_AGENT", parts, contextId, taskId: id },
      timestamp: timeOf(at),
    },
    artifacts: artifactsOf(id, result, notes?.commanded),
    history: notes?.messages,
    metadata: { workflow, status: run.status },
  };
}

export const taskOfDeed = (id: string, { result, conversation, at }: Deed, notes: TaskNotes): Task => ({
  id,
  contextId: conversation,
  status: { state: STATE_OF.completed, timestamp: timeOf(at) },
  artifacts: artifactsOf(id, result === null ? undefined : dataPart(result), notes.commanded),
  history: notes.messages,
});
