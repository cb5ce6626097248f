import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { letter } from "../../src/protocol/letters.ts";
import { MIB } from "../../src/values/limits.ts";
import { around, EPOCH, errorsOf, flow, recordOf } from "../support/virtual.ts";
import { costOf, DAY, deployment, HOUR } from "./deployment.ts";

const range = (count) => [...Array(count).keys()];

async function memory(contents = {}) {
  const deployed = await deployment();
  const { start, world } = deployed;
  const call = (key, handler, input = {}) => world.call(letter("Memory", key, handler, { by: "test", ...input }));
  for (const [key, value] of Object.entries(contents)) await call(key, "set", { value });
  /** One step in a run of its own: its output, or else its error. */
  const step = async (fields, inputs = {}) => {
    const workflow = around(`{kind: ${fields}}`, "concurrency: {max_runs: unlimited}");
    const { output, error } = recordOf(await start(workflow, { inputs }));
    return error ?? output;
  };
  const reads = () => world.delivered.filter(({ service, handler }) => service === "Memory" && handler === "get");
  return { ...deployed, call, step, reads: () => reads().map(({ key }) => key) };
}

describe("memory", () => {
  test.each([{ a: [1] }, [1, [2]], [], "text", 0, false, null].map((value) => [value]))(
    "gives another run the %j that one has set, until it is deleted",
    async (value) => {
      const { step, kept } = await memory();
      const meta = { ts: EPOCH, ttl_ms: null, by: "virtual" };
      expect(await step("memory.set, key: a/b, value: '{{ inputs.value }}'", { value })).toEqual({
        ok: true,
        key: "a/b",
        meta,
      });
      expect(await step("memory.get, key: a/b")).toEqual({ found: true, key: "a/b", value, meta });
      for (const _ of range(2)) expect(await step("memory.delete, key: a/b")).toEqual({ ok: true, key: "a/b" });
      expect(await step("memory.get, key: a/b")).toEqual({ found: false, key: "a/b" });
      expect(kept("Memory")).toEqual([]);
    },
  );

  test("a ttl ends a key on time even if its timer is late, and leaves nothing", async () => {
    const { step, call, world, kept } = await memory();
    expect((await step("memory.set, key: a, value: [1], ttl: 1h")).meta.ttl_ms).toBe(HOUR);
    await step("memory.set, key: b, value: 1, ttl: 2h");
    await world.runFor(HOUR - 1);
    expect((await step("memory.push, key: a, value: 2")).length).toBe(2);
    world.now += 1;
    const listing = letter("MemoryListing", undefined, "list", { prefix: "", limit: 9 });
    expect([(await world.call(listing)).keys, (await call("a", "get")).found]).toEqual([["b"], false]);
    await world.runFor(DAY);
    expect(kept("Memory")).toEqual([]);
  });

  test("a later set replaces the ttl, and a delete takes its timer along", async () => {
    const { step, world } = await memory();
    for (const key of ["kept", "deleted"]) await step(`memory.set, key: ${key}, value: 1, ttl: 1h`);
    await step("memory.set, key: kept, value: 2");
    await step("memory.delete, key: deleted");
    expect(await world.step()).toBe(false);
    await world.runFor(DAY);
    expect([(await step("memory.get, key: kept")).value, (await step("memory.list")).keys]).toEqual([2, ["kept"]]);
  });

  test("push, shift and pop work on either end of a list", async () => {
    const { step } = await memory({ q: ["a"] });
    expect(await step("memory.push, key: q, value: [b]")).toEqual({ ok: true, key: "q", length: 2 });
    await step("memory.push, key: q, value: null");
    expect(await step("memory.pop, key: q")).toEqual({ found: true, value: null, remaining: 2 });
    expect(await step("memory.shift, key: q")).toEqual({ found: true, value: "a", remaining: 1 });
    expect((await step("memory.shift, key: q")).value).toEqual(["b"]);
    for (const key of ["q", "none"])
      expect(await step(`memory.pop, key: ${key}`)).toEqual({ found: false, remaining: 0 });
    expect([(await step("memory.get, key: q")).value, (await step("memory.list")).keys]).toEqual([[], ["q"]]);
  });

  test("a list behaves as an array does, whatever the sizes of its values", () => {
    const text = fc.constantFrom(1, 3000, 9000).map((length) => "x".repeat(length));
    const value = fc.tuple(fc.nat(), text);
    const move = fc.oneof(
      value.map((pushed) => ({ pushed })),
      fc.array(value).map((all) => ({ all })),
      fc.constantFrom("front", "back"),
    );
    const property = fc.asyncProperty(fc.array(move, { maxLength: 40, size: "max" }), async (moves) => {
      const { call, kept } = await memory({ q: [] });
      let model = [];
      for (const move of moves) {
        if (move.all) {
          model = [...move.all];
          await call("q", "set", { value: model });
        } else if (move.pushed)
          expect((await call("q", "push", { value: move.pushed })).length).toBe(model.push(move.pushed));
        else
          expect((await call("q", "take", { from: move })).value).toEqual(
            move === "front" ? model.shift() : model.pop(),
          );
      }
      expect((await call("q", "get")).value).toEqual(model);
      expect(kept("Memory/").length).toBeLessThanOrEqual(model.length + 1);
    });
    return fc.assert(property, { seed: 3, numRuns: 25 });
  });

  test("work at either end of a long list moves little data", async () => {
    const { call, world } = await memory({ q: range(100_000) });
    for (const [handler, input] of [
      ["push", { value: 1 }],
      ["take", { from: "front" }],
      ["take", { from: "back" }],
    ]) {
      const { touches, bytes } = await costOf(world, () => call("q", handler, input));
      expect([touches <= 4, bytes < 20_000]).toEqual([true, true]);
    }
  });

  test("a full list says so and keeps what it has", async () => {
    const { step, call } = await memory({ q: ["x".repeat(8 * MIB - 20)] });
    expect(await step(`memory.push, key: q, value: ${"y".repeat(30)}`)).toContain('memory key "q" is full');
    expect((await call("q", "take", { from: "back" })).remaining).toBe(0);
  });

  test.each([
    ["memory.push, key: text, value: 1", 'memory key "text" holds a string, not a list'],
    ["memory.shift, key: text", "not a list"],
    ["memory.get, key: '{{ inputs.none }}'", "key must be a string or a number, not null"],
    ["memory.get, key: '{{ inputs.empty }}'", "at least 1 characters"],
    ["memory.get, key: '{{ inputs.lines }}'", "cannot hold a line break"],
    ["memory.set, key: a, value: '{{ inputs.large }}'", "over the limit of 8 MiB"],
  ])("{kind: %s} fails", async (fields, error) => {
    const { step } = await memory({ text: "a" });
    const large = fields.includes("large") ? "x".repeat(8 * MIB) : "";
    expect(await step(fields, { none: null, empty: "", lines: "a\nb", large })).toContain(error);
  });

  test("list gives keys in order by prefix, says when there are more, and reads only what it shows", async () => {
    const keys = range(3000).map((n) => `${"abc"[n % 3]}/${(n * 7919) % 10_000}`);
    const { step, call, world, kept } = await memory(Object.fromEntries(keys.map((key) => [key, 1])));
    const sorted = (prefix) => keys.filter((key) => key.startsWith(prefix)).sort();
    expect(await step("memory.list")).toEqual({ keys: sorted("").slice(0, 100), truncated: true });
    expect(await step("memory.list, prefix: b/, limit: 1000")).toEqual({ keys: sorted("b/"), truncated: false });
    expect((await step("memory.list, prefix: b/, limit: 999")).truncated).toBe(true);
    expect(await step("memory.list, prefix: bb")).toEqual({ keys: [], truncated: false });
    expect((await costOf(world, () => step("memory.list, prefix: c/55"))).touches).toBeLessThan(20);
    for (const key of [...sorted("b/"), ...sorted("c/")]) await call(key, "delete");
    await call("c/back", "set", { value: 1 });
    expect((await step("memory.list, limit: 10000")).keys).toEqual([...sorted("a/"), "c/back"]);
    for (const key of [...sorted("a/"), "c/back"]) await call(key, "delete");
    expect(kept("Memory")).toEqual([]);
  });
});

describe("the memory namespace", () => {
  const CONTENTS = { mode: { fast: true }, "seen/7": 3, which: "mode", q: [1, 2] };

  test.each([
    ["{{ memory.mode.fast }}", true, ["mode"]],
    ["n={{ memory.seen/7 }}{{ /memory/seen~17 }}", "n=33", ["seen/7"]],
    ["{{ memory.cursor | 0 }}", 0, ["cursor"]],
    ["CEL: memory.mode.fast && size(memory.q) == 2", true, ["mode", "q"]],
    ["CEL: memory['seen/' + string(inputs.id)] + 1", 4, ["seen/7"]],
    ["CEL: memory[memory.which]", { fast: true }, ["which", "mode"]],
    ["CEL: has(memory.cursor) || 'mode' in memory", true, ["cursor", "mode"]],
    ["CEL: inputs.id == 0 ? memory.mode : 1", 1, []],
    ["${ memory.mode.fast }", true, ["mode"]],
    ["${ $lookup(memory, 'seen/' & input.id) + $sum(memory.q) }", 6, ["seen/7", "q"]],
    ["${ $exists(memory.cursor) }", false, ["cursor"]],
    ["${ 'memory' in $keys($) }", false, []],
    ["{{ inputs.id }}", 7, []],
  ])("%s is %j, and reads %j", async (value, expected, keys) => {
    const { step, reads } = await memory(CONTENTS);
    expect(await step(`assign, value: ${JSON.stringify(value)}`, { id: 7 })).toEqual(expected);
    expect(reads()).toEqual(keys);
  });

  test.each([
    ["{{ memory.cursor }}", "missing path memory.cursor"],
    ["{{ memory }}", "cannot be read as a whole"],
    ["CEL: size(memory)", "cannot be read as a whole"],
    ["${ memory }", "cannot be read as a whole"],
    ["${ [1..101].$exists($lookup($$.memory, $string($))) }", "one step may read 100 memory keys"],
  ])("%s fails its step", async (value, error) =>
    expect(await (await memory()).step(`assign, value: ${JSON.stringify(value)}`)).toContain(error),
  );

  test("a guard and each attempt read afresh", async () => {
    const { start, call, world } = await memory({ open: true, n: 1 });
    const run = await start(
      flow(`
        off: {kind: noop, depends_on: start, when: "!memory.open"}
        it: {kind: assert, depends_on: start, when: memory.open, condition: memory.n == 2, retry: {max: 1, backoff: 1m}}
        done: {kind: finish, depends_on: it, output: "{{ memory.n }}"}`),
    );
    await call("n", "set", { value: 2 });
    await world.runFor(HOUR);
    expect(recordOf(run)).toMatchObject({ output: 2, steps: { off: { status: "pruned" }, it: { attempt: 2 } } });
  });

  test("a loop's condition sees what its body has done", async () => {
    const { step } = await memory({ q: range(120) });
    const body = "{steps: {next: {kind: memory.shift, key: q}}}";
    const output = await step(`iterate, while: 'size(memory.q) > 0', collect: {}, body: ${body}`);
    expect(output.map(({ value }) => value)).toEqual(range(120));
  });

  test("a workflow's key cannot read it", () =>
    expect(errorsOf(around("kind: noop", "key: '{{ memory.a }}'"))).toEqual([
      expect.stringContaining("memory can be"),
    ]));
});
