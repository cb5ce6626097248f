/** The methods of A2A, for one call: the SDK's types in, operations, and the SDK's types out. */
import * as a2a from "@a2a-js/sdk";
import type { A2ARequestHandler } from "@a2a-js/sdk/server";
import type { FastifyRequest } from "fastify";
import { sendMessage } from "../../operations/a2a/messages.ts";
import { addPushTarget, checkPushTarget, listPushTargets, removePushTarget } from "../../operations/a2a/pushes.ts";
import { A2aRefusal } from "../../operations/a2a/refusals.ts";
import {
  awaitRest,
  cancelTask,
  changesOf,
  type FoundTask,
  findTask,
  isAtRest,
  listTasks,
} from "../../operations/a2a/tasks.ts";
import type { Deployment } from "../../operations/deployment.ts";
import { Refusal } from "../../operations/refusal.ts";
import type { Principal } from "../../protocol/principals.ts";
import {
  isTerminal,
  type ProtocolVersion,
  type PushTarget,
  type Task,
  type TaskMessage,
} from "../../protocol/tasks.ts";
import { cardOf } from "./card.ts";

/** Under the minute after which many proxies give up on a request. */
const BLOCK_MS = 50_000;

type Stream = AsyncGenerator<a2a.StreamResponse, void, undefined>;

const shown = (task: Task, historyLength = Number.POSITIVE_INFINITY): a2a.Task =>
  a2a.Task.fromJSON({ ...task, history: historyLength ? task.history?.slice(-historyLength) : [] });

const shownTarget = (taskId: string, target: PushTarget): a2a.TaskPushNotificationConfig =>
  a2a.TaskPushNotificationConfig.fromJSON({ ...target, taskId });

export class Handler implements A2ARequestHandler {
  /** The transport keeps only an error's message, so the error itself is kept here. */
  failure: unknown;
  readonly #as: [Deployment, Principal];

  constructor(
    private readonly request: FastifyRequest,
    private readonly version: ProtocolVersion,
    private readonly extensions: string[],
    private readonly gone: AbortSignal,
  ) {
    this.#as = [request.server.deployment, request.principal];
  }

  getAgentCard = (): Promise<a2a.AgentCard> =>
    this.#noting(async () => a2a.AgentCard.fromJSON(await cardOf(this.request)));

  getAuthenticatedExtendedAgentCard = (): Promise<a2a.AgentCard> =>
    this.#noting(async () => a2a.AgentCard.fromJSON(await cardOf(this.request, this.request.principal)));

  sendMessage = (params: a2a.SendMessageRequest): Promise<a2a.Message | a2a.Task> =>
    this.#noting(async () => {
      const { returnImmediately, historyLength } = params.configuration ?? {};
      const sent = await this.#send(params);
      if ("message" in sent) return a2a.Message.fromJSON(sent.message);
      const patience = new AbortController();
      const timer = setTimeout(() => patience.abort(), BLOCK_MS);
      const signal = AbortSignal.any([this.gone, patience.signal]);
      const task = returnImmediately ? sent.task : await awaitRest(this.#as[0], sent, signal);
      clearTimeout(timer);
      return shown(task, historyLength);
    });

  async *sendMessageStream(params: a2a.SendMessageRequest): Stream {
    const sent = await this.#send(params);
    if ("message" in sent) yield a2a.StreamResponse.fromJSON(sent);
    else yield* this.#stream(sent, isAtRest, params.configuration?.historyLength);
  }

  /** It stays open while the task waits at a gate, since someone else may answer that. */
  async *resubscribe({ id }: a2a.SubscribeToTaskRequest): Stream {
    const found = await findTask(...this.#as, id);
    const { state } = found.task.status;
    if (isTerminal(state))
      throw new A2aRefusal("UNSUPPORTED_OPERATION", `the task has ended as ${state}; get it instead`);
    yield* this.#stream(found, ({ status }) => isTerminal(status.state));
  }

  getTask = ({ id, historyLength }: a2a.GetTaskRequest): Promise<a2a.Task> =>
    this.#noting(async () => shown((await findTask(...this.#as, required("id", id))).task, historyLength));

  cancelTask = ({ id }: a2a.CancelTaskRequest): Promise<a2a.Task> =>
    this.#noting(async () => shown(await cancelTask(...this.#as, required("id", id))));

  listTasks = (params: a2a.ListTasksRequest): Promise<a2a.ListTasksResponse> =>
    this.#noting(async () => {
      const { status, statusTimestampAfter: after, historyLength, includeArtifacts } = params;
      if (status === a2a.TaskState.UNRECOGNIZED) throw new Refusal("malformed", "status is not a state of a task");
      const pageSize = params.pageSize || 50;
      const { tasks, next, total } = await listTasks(...this.#as, {
        limit: pageSize,
        cursor: params.pageToken,
        conversation: params.contextId || undefined,
        state: status ? a2a.taskStateToJSON(status) : undefined,
        since: after ? Date.parse(after) : undefined,
      });
      const listed = tasks.map((task) => shown(includeArtifacts ? task : { ...task, artifacts: [] }, historyLength));
      return { tasks: listed, nextPageToken: next ?? "", pageSize, totalSize: total };
    });

  createTaskPushNotificationConfig = (
    config: a2a.TaskPushNotificationConfig,
  ): Promise<a2a.TaskPushNotificationConfig> =>
    this.#noting(async () => {
      const taskId = required("taskId", config.taskId);
      return shownTarget(taskId, await addPushTarget(...this.#as, taskId, this.#targetOf(config), this.version));
    });

  getTaskPushNotificationConfig = ({
    taskId,
    id,
  }: a2a.GetTaskPushNotificationConfigRequest): Promise<a2a.TaskPushNotificationConfig> =>
    this.#noting(async () => {
      const target = (await listPushTargets(...this.#as, taskId)).find((one) => one.id === (id || taskId));
      if (!target) throw new Refusal("missing", "the task has no push notification config with that id");
      return shownTarget(taskId, target);
    });

  listTaskPushNotificationConfigs = ({
    taskId,
  }: a2a.ListTaskPushNotificationConfigsRequest): Promise<a2a.ListTaskPushNotificationConfigsResponse> =>
    this.#noting(async () => ({
      configs: (await listPushTargets(...this.#as, taskId)).map((target) => shownTarget(taskId, target)),
      nextPageToken: "",
    }));

  deleteTaskPushNotificationConfig = ({ taskId, id }: a2a.DeleteTaskPushNotificationConfigRequest): Promise<void> =>
    this.#noting(() => removePushTarget(...this.#as, taskId, id || taskId));

  #noting<Result>(method: () => Promise<Result>): Promise<Result> {
    return method().catch((error) => {
      this.failure = error;
      throw error;
    });
  }

  #targetOf(config: a2a.TaskPushNotificationConfig): ReturnType<typeof checkPushTarget> {
    return checkPushTarget(this.#as[0], a2a.TaskPushNotificationConfig.toJSON(config));
  }

  async #send({ message, configuration }: a2a.SendMessageRequest): ReturnType<typeof sendMessage> {
    const { taskPushNotificationConfig: push, acceptedOutputModes = [] } = configuration ?? {};
    const target = push && this.#targetOf(push);
    const written = a2a.Message.toJSON(required("message", message)) as TaskMessage;
    const sent = await sendMessage(...this.#as, { message: written, extensions: this.extensions, acceptedOutputModes });
    if (target && "task" in sent) await addPushTarget(...this.#as, sent.task.id, target, this.version);
    return sent;
  }

  /** However quickly the task has ended, its result comes as an artifact update and its end as a status update. */
  async *#stream(found: FoundTask, isLast: (task: Task) => boolean, historyLength?: number): Stream {
    const { task: first } = found;
    const isOver = isLast(first);
    const status = isOver
      ? ({ state: "TASK_STATE_WORKING", timestamp: first.status.timestamp } as const)
      : first.status;
    yield { payload: { $case: "task", value: shown({ ...first, status, artifacts: [] }, historyLength) } };
    for await (const task of isOver ? [first] : changesOf(this.#as[0], found, this.gone)) {
      const about = { taskId: task.id, contextId: task.contextId };
      for (const artifact of task.artifacts ?? [])
        yield a2a.StreamResponse.fromJSON({ artifactUpdate: { ...about, artifact, lastChunk: true } });
      yield a2a.StreamResponse.fromJSON({ statusUpdate: { ...about, status: task.status } });
      if (isLast(task)) return;
    }
  }
}

function required<Value>(name: string, value: Value | undefined): Value {
  if (!value) throw new Refusal("malformed", `params requires field "${name}"`);
  return value;
}
