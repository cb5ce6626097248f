import { a2aDelegate } from "./a2a/delegate.ts";
import { message } from "./a2a/message.ts";
import { a2aSend } from "./a2a/send.ts";
import { a2aStart } from "./a2a/start.ts";
import { a2aWait } from "./a2a/wait.ts";
import { capability } from "./calls/capability.ts";
import { http } from "./calls/http.ts";
import { notify } from "./calls/notify.ts";
import { parallel, race, subgraph } from "./control/branches.ts";
import { assert, checkpoint, failKind, finish, noop } from "./control/endings.ts";
import { batch, foreach } from "./control/fan-out.ts";
import { iterate } from "./control/iterate.ts";
import { branch, switchKind } from "./control/routing.ts";
import { chunk } from "./data/chunk.ts";
import { dedupe, filter, map, reduce, sort } from "./data/lists.ts";
import { parse } from "./data/parse.ts";
import { assign, template, transform, validate } from "./data/values.ts";
import type { Kind, Part, PartName } from "./kind.ts";
import { LOOKUP_KINDS } from "./mcp/lookups.ts";
import { mcpResource } from "./mcp/resource.ts";
import { subscribe } from "./mcp/subscribe.ts";
import { mcpTool } from "./mcp/tool.ts";
import { agent } from "./models/agent.ts";
import { classify, decide, judge, route } from "./models/deciding.ts";
import { subagent } from "./models/subagent.ts";
import { extract, summarize, think } from "./models/writing.ts";
import { workflowCancel, workflowWait } from "./runs/following.ts";
import { join } from "./runs/join.ts";
import { workflowSignal } from "./runs/signal.ts";
import { workflow } from "./runs/workflow.ts";
import { manual, once } from "./starts/by-hand.ts";
import { loop, schedule } from "./starts/clocks.ts";
import { event } from "./starts/event.ts";
import { signalStart } from "./starts/signal.ts";
import { webhook } from "./starts/webhook.ts";
import { ARTIFACT_KINDS } from "./state/artifacts.ts";
import { MEMORY_KINDS } from "./state/memory.ts";
import { emit } from "./streams/emit.ts";
import { correlate, streamStart } from "./streams/starts.ts";
import { approving } from "./tools/approving.ts";
import { calling } from "./tools/calling.ts";
import { listing } from "./tools/listing.ts";
import { tool } from "./tools/tool.ts";
import { webhookWait } from "./waits/callback.ts";
import { approval, human } from "./waits/gates.ts";
import { pause } from "./waits/pause.ts";
import { scheduleWait } from "./waits/schedule.ts";
import { sleep } from "./waits/sleep.ts";
import { WAIT_FORMS } from "./waits/wait.ts";

export const KINDS: readonly Kind[] = [
  ...[manual, once],
  ...[streamStart, correlate],
  ...[schedule, loop, event],
  ...[
    switchKind,
    branch,
    parallel,
    race,
    foreach,
    batch,
    iterate,
    subgraph,
    finish,
    failKind,
    assert,
    noop,
    checkpoint,
  ],
  ...[assign, transform, map, filter, reduce, sort, dedupe, chunk, template, parse, validate],
  ...[approval, human, pause, sleep],
  ...WAIT_FORMS,
  ...[a2aStart, a2aWait, a2aSend, a2aDelegate, message],
  ...MEMORY_KINDS,
  ...ARTIFACT_KINDS,
  ...[signalStart, scheduleWait, workflow, join, workflowSignal, workflowWait, workflowCancel],
  ...[emit, http, notify],
  ...[capability, mcpTool, mcpResource, subscribe, ...LOOKUP_KINDS],
  ...[agent, subagent, think, classify, route, judge, extract, summarize, decide],
  ...[webhook, webhookWait],
  ...[tool],
];

export const PARTS: Record<PartName, Part> = { listTools: listing, callTool: calling, askApproval: approving };

export const kindsByName: ReadonlyMap<string, Kind> = new Map(
  KINDS.flatMap((kind) => [kind.name, ...(kind.aliases ?? [])].map((name) => [name, kind])),
);
