import { describe, expect, test } from "vitest";
import { configSchema } from "../../src/config/schema.ts";
import { MIB } from "../../src/values/limits.ts";
import { around, EPOCH, errorsOf, flow, play, recordOf, STUB } from "../support/virtual.ts";
import { costOf, DAY, deployment, HOUR, MINUTE, reader } from "./deployment.ts";

const dataOf = (events) => events.map(({ data }) => data);
const range = (count) => [...Array(count).keys()];

describe("a stream", () => {
  test("has a default retention, and a name with nothing under it declares one", () => {
    const { streams } = configSchema.parse({ streams: { a: null, b: {}, c: { retention: { max_age: "1h" } } } });
    const usual = { maxEvents: 10_000, maxAgeMs: 7 * DAY };
    expect(streams).toEqual({ a: usual, b: usual, c: { ...usual, maxAgeMs: HOUR } });
  });

  test("appends an id once, and gives the first event's place for a repeat", async () => {
    const { send, outputs, world } = await deployment([reader("kind: stream")]);
    await send("a", 1, { id: "same" });
    await world.runFor(HOUR);
    expect(await send("b", 2, { id: "same" })).toEqual({ type: "duplicate", seq: 1, ts: EPOCH });
    expect((await send("c", 3)).seq).toBe(2);
    expect(dataOf(outputs())).toEqual([1, 3]);
  });

  test("keeps its last max_events", async () => {
    const { send, configure, outputs, kept } = await deployment([], { maxEvents: 3 });
    for (const n of range(10)) await send("a", n);
    await configure(reader("kind: stream, from: earliest"));
    expect(dataOf(outputs())).toEqual([7, 8, 9]);
    expect(kept("Stream/").filter((name) => name.startsWith("id/"))).toHaveLength(3);
  });

  test("drops events at max_age, and then has no timer", async () => {
    const { send, append, world, kept } = await deployment([], { maxAgeMs: DAY });
    for (const n of range(1500)) await append("a", n);
    await world.runFor(HOUR);
    await send("a", "late");
    await world.runFor(DAY - HOUR - 1);
    expect(kept("Stream/").length).toBeGreaterThan(1500);
    await world.runFor(1);
    expect(kept("Stream/").filter((name) => name.startsWith("data/"))).toEqual(["data/1501"]);
    await world.runFor(HOUR);
    expect([kept("Stream/"), await world.step()]).toEqual([["head"], false]);
    expect((await send("a")).seq).toBe(1502);
  });

  test("says that it is full rather than drop what an armed start has yet to read", async () => {
    const { send, world, outputs } = await deployment([reader("kind: stream, rate: 1/1h")], { maxEvents: 2 });
    const replies = [];
    for (const n of range(5)) replies.push(await send("a", n));
    expect(replies.map(({ type }) => type)).toEqual([...Array(4).fill("appended"), "full"]);
    expect(replies[4].message).toMatch(/"orders" is full.*max_events of 2.*workflow "reader" has yet to read/);
    await world.runFor(HOUR);
    expect((await send("a", 4)).type).toBe("appended");
    await world.runFor(DAY);
    expect(dataOf(outputs())).toEqual(range(5));
  });

  test("keeps an unread event past max_age, without looking again and again", async () => {
    const { send, world, outputs, kept } = await deployment([reader("kind: stream, rate: 1/1d")], { maxAgeMs: MINUTE });
    for (const n of range(4)) await send("a", n);
    await world.runFor(4 * DAY);
    expect([dataOf(outputs()), kept("Stream/")]).toEqual([range(4), ["head"]]);
    expect(world.delivered.filter(({ service, handler }) => service === "Stream" && handler === "sweep")).toHaveLength(
      1,
    );
  });

  test("takes a new retention at once, and keeps its events while it is undeclared", async () => {
    const { send, streams, configure, outputs } = await deployment();
    for (const n of range(5)) await send("a", n);
    const { orders } = streams;
    delete streams.orders;
    await configure();
    expect(await send("a")).toEqual({ type: "undeclared", message: expect.stringContaining("is not declared") });
    streams.orders = { ...orders, maxEvents: 2 };
    await configure(reader("kind: stream, from: earliest"));
    expect(dataOf(outputs())).toEqual([3, 4]);
  });

  test("refuses a bad subject and data past the limit, and keeps nothing of them", async () => {
    const { send, kept } = await deployment();
    expect((await send("order.*")).message).toContain("cannot hold *");
    expect((await send("a", "x".repeat(MIB))).message).toContain("over the limit of 1 MiB");
    expect(kept("Stream/")).toEqual(["head"]);
  });
});

describe("emit", () => {
  const EMIT = "kind: emit, stream: orders, subject: order.paid";

  test("appends an event whose id is the step's idempotency key", async () => {
    const { start, outputs } = await deployment([reader("kind: stream")]);
    const step = `{${EMIT}, correlation: '{{ inputs.id }}', data: {key: '{{ env.idempotency_key }}'}}`;
    const { output } = recordOf(await start(around(step), { inputs: { id: 7 } }));
    expect(output).toEqual({ id: expect.any(String), seq: 1, stream: "orders", subject: "order.paid" });
    expect(outputs()).toEqual([{ ...output, data: { key: output.id }, correlation: "7", ts: EPOCH }]);
  });

  test("appends one event however often it is retried", async () => {
    const { start, outputs, world } = await deployment([reader("kind: stream")]);
    const run = await start(around(`{${EMIT}, retry: {max: 2}, output_schema: {type: string}}`));
    await world.runFor(HOUR);
    expect([recordOf(run).steps.it.attempt, outputs().length]).toEqual([3, 1]);
  });

  test("fails on a full stream, and a retry gets through once there is room", async () => {
    const { start, send, world } = await deployment([reader("kind: stream, rate: 1/1m")], { maxEvents: 1 });
    for (const n of range(3)) await send("a", n);
    const run = await start(around(`{${EMIT}, retry: {max: 1, backoff: 2m}}`));
    expect(recordOf(run).steps.it.error).toContain("is full");
    await world.runFor(HOUR);
    expect(recordOf(run).output.seq).toBe(4);
  });

  test.each([
    ["stream: '{{ inputs.stream }}', subject: a", 'stream "other" is not declared under `streams:`'],
    ["stream: orders, subject: '{{ inputs.star }}'", "cannot hold *"],
    ["stream: orders, subject: a, data: '{{ inputs.large }}'", "over the limit of 1 MiB"],
  ])("{%s} fails: %s", async (fields, error) => {
    const inputs = { stream: "other", star: "*", large: "x".repeat(MIB) };
    const run = await (await deployment()).start(around(`{kind: emit, ${fields}}`), { inputs });
    expect(recordOf(run).error).toContain(error);
  });

  test("forwards the event through the guarded call path", async () => {
    const { start, calls, outputs } = await deployment([reader("kind: stream")]);
    const step = `{${EMIT}, data: 5, forward: {webhook: '${STUB}/in/{{ inputs.to }}'}}`;
    const run = await start(around(step), { inputs: { to: "a?b" } });
    const [event] = outputs();
    expect(calls).toMatchObject([{ method: "POST", path: "/in/a%3Fb", body: event }]);
    expect(calls[0].headers["idempotency-key"]).toBe(event.id);
    expect(run.commands.find(({ type }) => type === "call").request.call.allowPrivate).toBe(false);
    expect(recordOf(run).output.seq).toBe(1);
  });

  test.each([
    ["status=500", "HTTP status 500"],
    ["ms=60000", "timed out"],
  ])("a forward that fails with %s is only logged", async (query, why) => {
    const { start, world, calls } = await deployment();
    const run = await start(around(`{${EMIT}, retry: {max: 2}, forward: {webhook: '${STUB}/in?${query}'}}`));
    await world.runFor(HOUR);
    expect([recordOf(run).status, recordOf(run).output.seq, calls.length]).toEqual(["completed", 1, 1]);
    expect(world.log).toEqual([expect.stringMatching(`warn: .*could not forward event 1 of stream "orders".*${why}`)]);
  });

  test("a forward has the step's timeout, and may be let into the private network", async () => {
    const { start, world } = await deployment();
    const run = await start(
      around(`{${EMIT}, timeout: 2s, forward: {webhook: '${STUB}/?ms=9000', allow_private: true}}`),
    );
    expect(run.commands.find(({ type }) => type === "call").request.call.allowPrivate).toBe(true);
    await world.runFor(2000);
    expect([recordOf(run).status, world.log]).toEqual(["completed", [expect.stringContaining("timed out")]]);
  });

  test("without a stream, it logs its note and its audit record, and gives its value", async () => {
    const { start, world } = await deployment();
    const run = await start(around('{kind: emit, note: "a\\nb", audit: {paid: 3}, value: [1]}'));
    expect(recordOf(run).output).toEqual([1]);
    const from = 'from step "it" in run virtual of workflow "sample"';
    expect(world.log).toEqual([`info: note ${from}: "a\\nb"`, `info: audit ${from}: {"paid":3}`]);
    expect((await play(around("kind: emit"))).output).toBeNull();
  });

  test.each([
    ["stream: ordrs, subject: a", 'stream "ordrs" is not declared under `streams:`; did you mean "orders"?'],
    ["stream: orders", "stream needs subject"],
    ["subject: a", "subject needs stream"],
    ["stream: orders, subject: a, value: 1", "value and stream exclude each other"],
    ["stream: orders, subject: a, forward: {peer: b, webhook: 'https://b.test'}", "either webhook or peer"],
    ["stream: orders, subject: a, forward: {webhook: 'file:///a'}", "is not an http or https URL"],
    [`stream: orders, subject: a, forward: {webhook: '${STUB}', allow_private: true}`, "private_network"],
    ["stream: orders, subject: a, forward: '{{ inputs.forward }}'", "private_network"],
  ])("{%s} is refused at load", (fields, message) => {
    const policy = { streams: ["orders"], runtime: { secrets: [], privateNetwork: false } };
    expect(errorsOf(around(`{kind: emit, ${fields}}`), policy)).toContainEqual(expect.stringContaining(message));
  });
});

describe("a stream start", () => {
  test.each([
    ["*", ["order", "order.paid", "order.paid.late", "orders.paid"]],
    ["order", ["order"]],
    ["order.*", ["order.paid", "order.paid.late"]],
    ["order.paid.*", ["order.paid.late"]],
  ])("with the subject %s fires for %j", async (pattern, subjects) => {
    const { send, outputs } = await deployment([reader(`kind: stream, subject: '${pattern}'`)]);
    for (const subject of ["order", "order.paid", "order.paid.late", "orders.paid"]) await send(subject);
    expect(outputs().map(({ subject }) => subject)).toEqual(subjects);
  });

  test("passes over what its filter declines or cannot judge, and what makes no inputs", async () => {
    const start = "kind: stream, filter: 'event.data.n > 1', inputs: {who: '{{ payload.data.who }}'}";
    const { send, simulation, world } = await deployment([reader(start)]);
    for (const data of [{ n: 1, who: "a" }, {}, { n: 2 }, { n: 3, who: "d" }]) await send("a", data);
    expect([...simulation.runs.values()].map((run) => run.read(run.state.inputs))).toEqual([{ who: "d" }]);
    expect(world.log).toEqual([expect.stringContaining("the filter of"), expect.stringContaining("made no run")]);
  });

  test.each([
    ["new", [2]],
    ["earliest", [1, 2]],
  ])("from: %s reads %j, and an edit reads nothing again", async (from, expected) => {
    const { send, configure, outputs } = await deployment();
    await send("a", 1);
    await configure(reader(`kind: stream, from: ${from}`));
    await configure(reader(`kind: stream, from: ${from}`, { description: "edited" }));
    await send("a", 2);
    expect(dataOf(outputs())).toEqual(expected);
  });

  test("goes on where it was after being disarmed, holds nothing back meanwhile, and says what it missed", async () => {
    const { send, configure, outputs, world } = await deployment([reader("kind: stream")], { maxEvents: 2 });
    await configure(reader("kind: stream", { armed: false }));
    for (const n of range(5)) expect((await send("a", n)).type).toBe("appended");
    expect(outputs()).toEqual([]);
    await configure(reader("kind: stream"));
    expect(dataOf(outputs())).toEqual([3, 4]);
    expect(world.log).toEqual([expect.stringContaining("dropped 3 events that it had not read")]);
  });

  test.each([true, false])("leaves nothing behind once it is removed (armed: %s)", async (armed) => {
    const start = "kind: stream, batch: {size: 5, window: 1h}";
    const { send, configure, kept, world } = await deployment([reader(start)]);
    await send("a");
    await configure(reader(start, { armed }));
    await configure();
    expect([kept("StreamReader/"), world.states.get("Stream/orders").get("head").readers]).toEqual([[], []]);
    await world.runFor(DAY);
    expect(world.delivered.filter(({ handler }) => handler === "tick")).toEqual([]);
  });

  test("makes one run for an id, even after the stream has dropped its first event", async () => {
    const { send, outputs } = await deployment([reader("kind: stream")], { maxEvents: 1 });
    for (const id of ["x", "y", "x"]) expect((await send("a", id, { id })).type).toBe("appended");
    expect(dataOf(outputs())).toEqual(["x", "y"]);
  });

  test("never fires for its own workflow's emits, which others hear", async () => {
    const echo = {
      again: { kind: "emit", depends_on: "start", stream: "orders", subject: "echo" },
      done: { kind: "finish", depends_on: "again" },
    };
    const documents = [reader("kind: stream", {}, echo), reader("kind: stream, subject: echo", { name: "other" })];
    const { send, outputs } = await deployment(documents);
    await send("a");
    expect([outputs().length, outputs("other").length]).toEqual([1, 1]);
  });

  test("is woken only by an event that is for it, and never polls", async () => {
    const { send, world } = await deployment([reader("kind: stream, subject: mine")], { maxEvents: 2 });
    world.delivered.length = 0;
    for (const n of range(5)) expect((await send("other", n)).type).toBe("appended");
    await world.runFor(DAY);
    expect(new Set(world.delivered.map(({ handler }) => handler))).toEqual(new Set(["append"]));
  });

  test.each(["", ", rate: 1/1s", ", batch: {size: 10}"])("reads a backlog in order, in linear work%s", async (more) => {
    const work = async (count) => {
      const { append, world, outputs } = await deployment([reader(`kind: stream${more}`)]);
      for (const n of range(count)) await append("a", n);
      const { touches } = await costOf(world, () => world.runFor(HOUR));
      expect(dataOf(outputs().flatMap((output) => output.events ?? output))).toEqual(range(count));
      return touches;
    };
    expect(await work(240)).toBeLessThan(4.2 * (await work(60)));
  });

  test("rate lets its burst through, and then one event for each token", async () => {
    const { send, world, simulation } = await deployment([
      reader("kind: stream, rate: 2/1h, filter: 'event.data != 1'"),
    ]);
    for (const n of range(6)) await send("a", n);
    await world.runFor(DAY);
    const minutes = [...simulation.runs.values()].map(({ state }) => (state.createdAt - EPOCH) / MINUTE);
    expect(minutes).toEqual([0, 0, 30, 60, 90]);
  });

  test("a new rate applies to the event that is waiting", async () => {
    const { send, configure, outputs } = await deployment([reader("kind: stream, rate: 1/1d")]);
    for (const n of range(3)) await send("a", n);
    await configure(reader("kind: stream, rate: 10/1s"));
    expect(dataOf(outputs())).toEqual(range(3));
  });

  const batches = (outputs) => outputs().map(({ events, count, full }) => [dataOf(events), count, full]);

  test("a batch fires when it is full, or when the window from its first event has passed", async () => {
    const { send, world, outputs, kept } = await deployment([reader("kind: stream, batch: {size: 3, window: 1h}")]);
    for (const n of range(5)) {
      await send("a", n);
      await world.runFor(10 * MINUTE);
    }
    await world.runFor(40 * MINUTE - 1);
    expect(batches(outputs)).toEqual([[[0, 1, 2], 3, true]]);
    await world.runFor(1);
    expect(batches(outputs)[1]).toEqual([[3, 4], 2, false]);
    expect(kept("StreamReader/")).toEqual(["reader"]);
  });

  test("a batch may be larger than its stream, and an edit loses none of it", async () => {
    const { send, configure, outputs } = await deployment([reader("kind: stream, batch: {size: 9}")], { maxEvents: 2 });
    for (const n of range(5)) await send("a", n);
    await configure(reader("kind: stream, batch: {size: 2}"));
    await configure(reader("kind: stream"));
    expect(outputs().map(({ events, data }) => (events ? dataOf(events) : data))).toEqual([[0, 1], [2, 3], 4]);
  });

  test("a batch of large events closes before it is too large to send", async () => {
    const { send, outputs } = await deployment([reader("kind: stream, batch: {size: 1000}")]);
    for (const _ of range(5)) await send("a", "x".repeat(MIB - 2));
    expect(outputs().map(({ count, full }) => [count, full])).toEqual([[4, true]]);
  });

  test.each([
    ["stream: other", "is not declared"],
    ["subject: 'order*'", 'a prefix, as "order.*"'],
    ["from: latest", 'from must be "new" or "earliest"'],
    ["batch: {size: 1}", "batch.size must be at least 2"],
    ["batch: {size: 1001}", "batch.size must be at most 1000"],
    ["batch: {size: 2}, rate: 1/s", "batch and rate exclude each other"],
    ["inputs: {a: '{{ memory.a }}'}", "memory can be read only once there is a run"],
  ])("{%s} is refused at load", (fields, message) =>
    expect(errorsOf(reader(`kind: stream, ${fields}`), { streams: ["orders"] })).toEqual([
      expect.stringContaining(message),
    ]),
  );
});

describe("a wait on an event", () => {
  const waiting = (fields, top = {}) =>
    around(`{kind: wait, on: event, stream: orders, ${fields}}`, { concurrency: { max_runs: "unlimited" }, ...top });

  test("ends with the first matching event after it began, and leaves nothing behind", async () => {
    const { send, start, kept } = await deployment();
    await send("order.paid", { id: 2 });
    const run = await start(waiting("subject: order.*, match: 'event.data.id == inputs.id'"), { inputs: { id: 2 } });
    expect(run.state.status).toBe("suspended");
    for (const [subject, data] of [
      ["refund.paid", { id: 2 }],
      ["order.paid", { id: 1 }],
      ["order.paid", "odd"],
    ])
      await send(subject, data);
    await send("order.shipped", { id: 2 }, { id: "it", correlation: "c" });
    await send("order.lost", { id: 2 });
    const event = { id: "it", seq: 5, stream: "orders", subject: "order.shipped", data: { id: 2 } };
    expect(recordOf(run).output).toEqual({ ...event, correlation: "c", ts: EPOCH });
    expect(kept("Stream/").filter((name) => !/^(stub|data|id)\//.test(name))).toEqual(["head"]);
  });

  test.each([
    "event.data == vars.wanted",
    "has(vars.wanted) && event.data == vars.wanted",
    "event.data == inputs['the one']",
    "event.data == size(inputs) + 1",
    "${ event.data = vars.wanted }",
  ])("match sees the run's data as it is when the event comes: %s", async (match) => {
    const { send, start, world } = await deployment();
    const run = await start(
      flow({
        it: { kind: "wait", depends_on: "start", on: "event", stream: "orders", match },
        nap: { kind: "sleep", depends_on: "start", duration: "1m" },
        wanted: { kind: "assign", depends_on: "nap", value: 2 },
        done: { kind: "finish", depends_on: "it", output: "{{ steps.it.output.data }}" },
      }),
      { inputs: { "the one": 2 } },
    );
    await world.runFor(HOUR);
    for (const n of range(4)) await send("a", n);
    expect(recordOf(run).output).toBe(2);
  });

  test("each lane of a fan-out gets its own event", async () => {
    const { send, start } = await deployment();
    const body = "{steps: {it: {kind: wait, on: event, stream: orders, match: 'event.data == item'}}}";
    const run = await start(around(`{kind: foreach, over: [1, 2, 3], body: ${body}}`));
    for (const n of [3, 1, 2]) await send("a", n);
    expect(recordOf(run).output.map(({ seq }) => seq)).toEqual([2, 3, 1]);
  });

  test("events that do not match leave its deadline alone, and on_timeout routes", async () => {
    const { send, start, world, kept } = await deployment();
    const it = "{kind: wait, depends_on: start, on: event, stream: orders, timeout: 2h, on_timeout: late";
    const run = await start(flow(`{it: ${it}, match: 'has(vars.never)'}, late: {kind: finish, output: late}}`));
    await world.runFor(HOUR);
    await send("a");
    await world.runFor(DAY);
    expect([recordOf(run).output, run.state.finishedAt - EPOCH]).toEqual(["late", 2 * HOUR]);
    expect(kept("Stream/").filter((name) => name.startsWith("wait"))).toEqual([]);
  });

  test("a timeout names the fault of a match that could not be judged", async () => {
    const { send, start, world } = await deployment();
    const run = await start(waiting("match: 'event.dta == 1', timeout: 1h"));
    await send("a", 1);
    await world.runFor(HOUR);
    expect(recordOf(run).steps.it).toMatchObject({ status: "timeout", error: expect.stringContaining("dta") });
  });

  test.each([
    [HOUR - 1, "done"],
    [HOUR + 1, "timeout"],
  ])("an event at %d ms that the run hears after its alarm leaves it %s", async (afterMs, status) => {
    const { append, start, settle, world } = await deployment();
    const run = await start(waiting("timeout: 1h"));
    world.now += afterMs;
    await append("a");
    world.now = EPOCH + DAY;
    await run.take({ type: "alarm", at: EPOCH + HOUR });
    await settle();
    expect(recordOf(run).steps.it.status).toBe(status);
  });

  test("a cancelled run leaves nothing in the stream", async () => {
    const { start, settle, kept } = await deployment();
    (await start(waiting("subject: a"))).send({ type: "cancel", by: null, reason: null });
    await settle();
    expect(kept("Stream/")).toEqual(["head"]);
  });

  test("an event pays for no wait on another subject, and wakes only the run whose inputs match", async () => {
    const { send, start, world, kept, simulation } = await deployment();
    await send("other");
    const alone = await costOf(world, () => send("other"));
    const document = waiting("subject: shipped, match: 'event.data == inputs.order'");
    for (const order of range(150)) await start(document, { inputs: { order, large: "x".repeat(5000) } });
    expect((await costOf(world, () => send("other"))).touches).toBe(alone.touches);
    world.delivered.length = 0;
    await send("shipped", 70);
    const woken = world.delivered.filter(({ service }) => service === "Run").map(({ key }) => key);
    expect(woken).toEqual(["virtual71"]);
    for (const order of range(150)) await send("shipped", order);
    expect([...simulation.runs.values()].map((run) => recordOf(run).output.data)).toEqual(range(150));
    expect(kept("Stream/").filter((name) => /^(wait|page)/.test(name))).toEqual([]);
  });

  test("on an undeclared stream it is refused at load, or else fails", async () => {
    const document = around("{kind: wait, on: event, stream: other}");
    expect(errorsOf(document, { streams: [] })).toEqual([expect.stringContaining("is not declared")]);
    expect((await play(document)).error).toContain('stream "other" is not declared');
  });
});
