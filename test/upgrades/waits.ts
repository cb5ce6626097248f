/** A run in each kind of wait: how to bring it there, how to end the wait, and what the run must then give. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { connect, saying } from "../a2a/agents.ts";
import { hostOrders } from "../mcp-steps/servers.ts";
import { Remote } from "../support/remote.ts";
import { chain, freePort, Served, tokenOf, until } from "../support/stepwell.ts";

const STOCK = "shop://stock";
/** It must outlast the fixtures. */
const timeout = "36000d";
const PLAYBOOK = { turns: [{ tool_calls: [{ name: "gated", arguments: {} }] }, { content: "it was allowed" }] };
/** Too large for the run's own state, so it is kept in a page. */
const LARGE = "${ $pad('', 20000, 'x') }";

export const call = (path, more = {}) => ({ kind: "http", connector: "remote", method: "POST", url: path, ...more });
const approval = { kind: "approval", question: "Go on?", timeout };
const child = { kind: "workflow", name: "gated", mode: "async" };
const body = (it) => ({ steps: { it } });

async function approve({ api }, id, as = "ops") {
  for (const gate of await api.gates(id))
    await api.ok("POST", `/v1/approvals/${gate.id}`, { decision: "approve" }, { as });
}
const callBack = async ({ api }, id) =>
  api.ok("POST", new URL((await api.get(id)).steps.it.url).pathname, { receipt: 7 }, { as: null });
const signal = ({ api }, run, name = "go") => api.ok("POST", "/v1/signals", { name, run, payload: name });
const emit = ({ api }, subject) => api.ok("POST", "/v1/streams/orders/events", { subject, correlation: "A1", data: 7 });
const resume = ({ api }, id) => api.ok("POST", `/v1/runs/${id}/resume`);

/**
 * The step `it` gives the run's output. With `below`, the wait is for a run of `gated`. With no `end` either, it is
 * for a timer of `ms`. A fixture cannot hold one that is `live`: it needs a durable promise or another server's state.
 */
export const waitsOf = (ms: number) => ({
  approval: {
    steps: {
      large: { kind: "transform", value: LARGE },
      ask: approval,
      it: call("echo", { json: "${ $length(steps.large.output) }" }),
    },
    end: approve,
    gives: { json: { body: 20_000 } },
  },
  human: {
    steps: { it: { kind: "human", question: "Which?", timeout } },
    end: async ({ api }, id) => api.answer((await api.gates(id))[0], { answer: "post" }),
    gives: "post",
  },
  quorum: {
    live: true,
    steps: { it: { ...approval, required: 2 } },
    next: (stage, id) => approve(stage, id, "ops2"),
    end: approve,
    gives: { votes: [{ by: "ops2" }, { by: "ops" }] },
  },
  callback: { steps: { it: { kind: "webhook.wait", timeout } }, end: callBack, gives: { body: { receipt: 7 } } },
  webhook: {
    steps: { it: { kind: "wait", on: "webhook" } },
    end: callBack,
    gives: { payload: { body: { receipt: 7 } } },
  },
  signal: { steps: { it: { kind: "wait", on: "signal", signal: "go" } }, end: signal, gives: { payload: "go" } },
  "held-signal": {
    steps: { ask: approval, it: { kind: "wait", on: "signal", signal: "early" } },
    next: (stage, id) => signal(stage, id, "early"),
    end: approve,
    gives: { payload: "early" },
  },
  condition: {
    steps: { it: { kind: "wait", on: "condition", condition: "memory.door == 'open'" } },
    end: ({ api }) => api.run("open-door"),
    gives: { satisfied: true },
  },
  event: {
    steps: { it: { kind: "wait", on: "event", stream: "orders", subject: "returned" } },
    end: (stage) => emit(stage, "returned"),
    gives: { data: 7 },
  },
  message: {
    steps: { it: { kind: "a2a.wait", from: "operator", conversation: "talk", timeout } },
    end: async ({ api }) => (await connect(api.url, "ops")).send(saying("hello", { contextId: "talk" })),
    gives: { message: { text: "hello" } },
  },
  resource: {
    steps: { it: { kind: "wait", on: "resource", server: "shop", uri: STOCK } },
    end: ({ shop }) => shop.write(STOCK, 7),
    gives: { content: 7 },
  },
  "server-event": {
    steps: {
      it: { kind: "wait", on: "event", subscribe: { server: "shop", event: "order.paid", arguments: { order: "A1" } } },
    },
    end: ({ shop }) => shop.pay("A1", 7),
    gives: { data: { payload: { amount: 7 } } },
  },
  child: { below: true, steps: { it: { ...child, mode: "sync" } }, gives: { output: "allowed" } },
  run: {
    below: true,
    steps: { child, it: { kind: "workflow.wait", run: "{{ steps.child.output }}" } },
    gives: { output: "allowed" },
  },
  join: {
    below: true,
    steps: {
      child,
      all: { kind: "join", handles: ["{{ steps.child.output }}"] },
      it: { kind: "transform", value: "${ steps.all.output.*.output }" },
    },
    gives: "allowed",
  },
  agent: {
    steps: { it: { kind: "agent", instruction: "Go", tools: ["gated"], approve: { tools: "gated" }, timeout } },
    below: true,
    next: approve,
    gives: "it was allowed",
  },
  subagent: {
    below: true,
    steps: { it: { kind: "subagent", instruction: "Go", tools: ["gated"] } },
    gives: { result: "it was allowed" },
  },
  delegate: {
    live: true,
    below: true,
    status: "running",
    steps: {
      it: { kind: "a2a.delegate", peer: "self", command: "workflow.run", args: { workflow: "gated" }, timeout: "1h" },
    },
    gives: "allowed",
  },
  lanes: {
    steps: { it: { kind: "foreach", over: [1, 2], batch: { parallel: 2 }, body: body(approval) } },
    end: approve,
    gives: [{ by: "ops" }, { by: "ops" }],
  },
  race: {
    steps: {
      it: { kind: "race", branches: { asked: body(approval), late: body({ kind: "sleep", duration: timeout }) } },
    },
    end: approve,
    gives: { winner: "asked" },
  },
  compensation: {
    steps: { book: call("book", { compensate: call("unbook") }), it: approval },
    end: ({ api }, id) => api.ok("POST", `/v1/runs/${id}/cancel`),
    record: { status: "cancelled", compensation: { done: 1 } },
  },
  // It has no alarm, since a fixture's would come back under another id, and its pool would take it for lost.
  holder: {
    steps: { it: { kind: "wait", on: "signal", signal: "go" } },
    top: { concurrency: { max_runs: 1 } },
    end: signal,
    gives: { payload: "go" },
  },
  queued: { workflow: "holder", status: "pending", end: signal, gives: { payload: "go" } },
  pause: { status: "paused", steps: { it: { kind: "pause" } }, end: resume, gives: { by: "ops" } },
  paused: {
    steps: { ask: approval, it: call("echo", { json: 7 }) },
    async next(stage, id) {
      await stage.api.ok("POST", `/v1/runs/${id}/pause`);
      await approve(stage, id);
      await stage.api.reaches(id, "paused");
    },
    end: resume,
    gives: { json: { body: 7 } },
  },
  sleep: {
    steps: { nap: { kind: "sleep", duration: `${ms}ms` }, it: call("echo", { json: 7 }) },
    gives: { status: 200 },
  },
  deadline: { steps: { it: { kind: "wait", on: "deadline", timeout: `${ms}ms` } }, gives: { waited_ms: ms } },
  date: {
    steps: { it: { kind: "schedule.wait", until: `\${ $millis() + ${ms} }` } },
    gives: { scheduled_for: expect.any(Number) },
  },
  backoff: {
    steps: {
      it: call("flaky?attempt={{ env.attempt }}", { retry: { initial_delay: `${ms}ms`, max_delay: `${ms}ms` } }),
    },
    gives: { status: 200 },
  },
  rate: {
    live: true,
    steps: { it: { kind: "foreach", over: [1, 2], body: body(call("echo", { rate: `1/${ms}ms` })) } },
    gives: [{ status: 200 }, { status: 200 }],
  },
});

export const isTimed = ({ end, below }) => !end && !below;

const OTHERS = {
  "open-door": chain({ open: { kind: "memory.set", key: "door", value: "open" } }),
  pair: {
    steps: {
      start: { kind: "correlate", stream: "orders", on: ["paid", "shipped"], window: timeout },
      done: { kind: "finish", depends_on: "start", output: "{{ steps.start.output.complete }}" },
    },
  },
  yearly: { steps: { start: { kind: "schedule", every: timeout }, done: { kind: "finish", depends_on: "start" } } },
};

/** A server, not started yet, with what the waits need beside it. */
export async function openStage(options = {}) {
  const [remote, shop, port] = await Promise.all([Remote.start(), hostOrders({ [STOCK]: "0" }, 1000), freePort()]);
  remote.on("/flaky", (response, { query }) => response.writeHead(query.attempt === "1" ? 503 : 200).end());
  const api = new Served(port, options);
  writeFileSync(join(api.folder, "playbook.json"), JSON.stringify(PLAYBOOK));
  api.configure({
    workflows: [chain({ ask: approval }, "allowed", { name: "gated", tool: { grant: { subagents: true } } })],
    connectors: { remote: { base_url: remote.url, allow_private: true } },
    streams: { orders: { retention: { max_age: timeout } } },
    mcp: {
      servers: [{ name: "shop", endpoint: shop.url, event_grants: [{ name: "order.paid", fixed: { region: "eu" } }] }],
    },
    a2a: { peers: [{ name: "self", endpoint: `${api.url}/a2a`, auth: { token: tokenOf("ops") } }] },
    intelligence: { endpoints: "mock:file:playbook.json" },
    retention: { runs: timeout },
  });
  return { api, remote, shop, dispose: () => Promise.all([api.dispose(), remote.close(), shop.stop()]) };
}

const gatesBelow = async ({ api }) => (await api.ok("GET", "/v1/approvals?workflow=gated")).approvals;

/** Gives each wait's run. `meanwhile` comes before the timers, so that they have all their time ahead of them. */
export async function beginWaits(stage, waits, meanwhile = async () => {}): Promise<Record<string, string>> {
  const { api } = stage;
  const all = Object.entries<object>(waits);
  for (const [name, workflow] of Object.entries(OTHERS)) await api.define(name, workflow);
  for (const [name, { steps, top }] of all)
    if (steps) await api.define(name, chain(steps, "{{ steps.it.output }}", top));
  await emit(stage, "paid");
  const runs = {};
  async function begin(some) {
    const start = async ([name, { workflow = name }]) => (runs[name] = (await api.begin(workflow)).id);
    // One that shares a workflow is to queue behind the other.
    for (const shares of [false, true]) await Promise.all(some.filter(([, wait]) => !wait.steps === shares).map(start));
    const reaching = some.map(async ([name, { status = "suspended", next }]) => {
      const stands = (run) => (run.status === status || run.finished_at) && run;
      const run = await until(`${name} to be ${status}`, () => api.get(runs[name]).then(stands));
      expect(run.status, JSON.stringify(run)).toBe(status);
      await next?.(stage, runs[name]);
    });
    await Promise.all(reaching);
  }
  await begin(all.filter(([, wait]) => !isTimed(wait)));
  const below = all.filter(([, wait]) => wait.below).length;
  await until("the gates below", async () => (await gatesBelow(stage)).length === below);
  await meanwhile();
  await begin(all.filter(([, wait]) => isTimed(wait)));
  return runs;
}

export async function endWaits(stage, waits, runs): Promise<void> {
  for (const gate of await gatesBelow(stage)) await stage.api.answer(gate, { decision: "approve" });
  const ending = Object.entries(runs).map(async ([name, id]) => {
    try {
      await waits[name].end?.(stage, id);
    } catch (cause) {
      throw new Error(`${name} cannot be ended: ${JSON.stringify(await stage.api.get(id))}`, { cause });
    }
  });
  await Promise.all(ending);
  await emit(stage, "shipped");
}

export async function expectEnded({ api }, { gives, record = { status: "completed", output: gives } }, id) {
  const run = await api.ended(id);
  expect(run, run.error).toMatchObject(record);
  return run;
}

/** The start `pair` had one of its two events before the stop. */
export async function expectPaired({ api }) {
  const [run] = await until("the pair", async () => (await api.runsOf("pair")).length && api.runsOf("pair"));
  expect((await api.ended(run.id)).output).toBe(true);
}
