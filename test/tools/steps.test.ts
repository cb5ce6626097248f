import { describe, expect, test } from "vitest";
import { loadConfiguration } from "../../src/config/load.ts";
import { Source } from "../../src/language/source.ts";
import { AGENT, deployment, leftovers, line, USER } from "../support/runs.ts";
import { approve, around, decide, deny, errorsOf, flow, play, requestsOf } from "../support/virtual.ts";

const double = (top = {}) =>
  line("double", "it: {kind: assign, value: 'CEL: inputs.n * 2'}", {
    inputs: { schema: { type: "object", required: ["n"] } },
    tool: { name: "math.double" },
    ...top,
  });
const gated = line("gated", "ok: {kind: approval, question: Pay?}\nit: {kind: assign, value: paid}", { tool: {} });
const napper = (top = {}) => line("napper", "nap: {kind: sleep, duration: 1h}\nit: {kind: assign, value: awake}", top);
const calling = (name: string, args = "{}", more = "") =>
  line("caller", `it: {kind: tool, name: "${name}", args: ${args}, ${more}}`);

describe("a workflow tool in a tool step", () => {
  test.each(["math.double", "math_double"])("%s gives the run's output", async (name) => {
    const { finish, world } = await deployment(double(), calling(name, "{n: 21}"));
    const { output, steps } = await finish("caller");
    expect(output).toBe(42);
    expect(steps.it.child).toMatch(/^\w{32}$/);
    expect(await leftovers(world)).toEqual([]);
  });

  test("an async one gives the run at once", async () => {
    const { finish, runsOf } = await deployment(napper({ tool: { mode: "async" } }), calling("napper"));
    expect((await finish("caller")).output).toEqual({ run: runsOf("napper")[0].state.id, status: "suspended" });
  });

  test("the caller is suspended for as long as an approval takes, and a denial is its error", async () => {
    const { start, world, runsOf } = await deployment(gated, calling("gated"));
    const [first, second] = [await start("caller"), await start("caller")];
    await world.runFor(30 * 86_400_000);
    expect(first.state.status).toBe("suspended");
    await decide(runsOf("gated")[0], "ok", approve());
    await decide(runsOf("gated")[1], "ok", deny());
    await world.runFor(0);
    expect(first.read(first.state.output)).toBe("paid");
    expect(second.state.error).toMatch(/of "gated" ended refused/);
  });

  test("a timeout cancels the run that the tool started", async () => {
    const { finish, runsOf } = await deployment(gated, calling("gated", "{}", "timeout: 1m"));
    expect((await finish("caller")).steps.it.status).toBe("timeout");
    expect(runsOf("gated")[0].state.status).toBe("cancelled");
  });

  test("arguments that miss the schema start no run", async () => {
    const { finish, runsOf } = await deployment(double(), calling("math.double"));
    expect((await finish("caller")).error).toMatch(/must have required property 'n'/);
    expect(runsOf("double")).toEqual([]);
  });

  test("one that is not granted to workflows is as good as unknown", async () => {
    const { finish } = await deployment(double({ tool: { grant: { workflows: false } } }), calling("double"));
    expect((await finish("caller")).error).toMatch(/tool "double" is unknown, disabled or not granted to workflows/);
  });

  test("a name from data reaches only what the run's principal has access to", async () => {
    const finance = double({ access: { labels: { team: "finance" } } });
    const { finish } = await deployment(finance, calling("{{ inputs.tool }}", "{n: 1}"));
    expect((await finish("caller", { tool: "math.double" }, USER)).output).toBe(2);
    expect((await finish("caller", { tool: "math.double" }, AGENT)).error).toMatch(/not granted/);
    expect((await finish("caller", { tool: "workflow.delete" }, USER)).error).toMatch(/not granted/);
  });
});

describe("a built-in in a tool step", () => {
  test("workflow.run with wait gives the output, or the status once its timeout passes", async () => {
    const args = "{name: napper, wait: true, timeout: '{{ inputs.timeout }}'}";
    const { finish, runsOf } = await deployment(napper(), calling("workflow.run", args));
    expect((await finish("caller", { timeout: "2h" })).output).toMatchObject({ status: "completed", output: "awake" });
    const { output } = await finish("caller", { timeout: "1m" });
    expect(output).toEqual({ run: runsOf("napper")[1].state.id, status: "suspended" });
    expect(Object.keys(runsOf("napper")[1].state.subscribers)).toEqual(["parent"]);
  });

  test("workflow.run holds a name from data to the principal's access, and a written one not", async () => {
    const closed = double({ access: { roles: ["user"] } });
    const written = { ...calling("workflow.run", "{name: double, inputs: {n: '{{ inputs.n }}'}}"), name: "written" };
    const { finish } = await deployment(closed, written, calling("workflow.run", "{name: '{{ inputs.name }}'}"));
    expect((await finish("caller", { name: "double" }, AGENT)).error).toMatch(/there is no workflow "double"/);
    expect((await finish("written", { n: 1 }, AGENT)).status).toBe("completed");
  });

  test.each(["workflow.wait", "workflow.cancel", "workflow.signal"])("%s cannot reach another's run", async (name) => {
    const args = `{run: '{{ inputs.run }}'${name === "workflow.signal" ? ", name: go" : ""}}`;
    const { start, finish } = await deployment(napper(), calling(name, args));
    const { state } = await start("napper", {}, USER);
    expect((await finish("caller", { run: state.id }, AGENT)).error).toMatch(/there is no run/);
    const { output } = await finish("caller", { run: state.id }, USER);
    expect(output).toMatchObject(
      { "workflow.wait": { output: "awake" }, "workflow.cancel": { ok: true, status: "cancelled" } }[name] ?? {
        delivered: 0,
      },
    );
  });

  test("a wrong argument is named", async () => {
    const { finish } = await deployment(calling("workflow.wait", "{rum: x}"));
    expect((await finish("caller")).error).toMatch(/unknown field "rum" for tool "workflow.wait"/);
  });
});

describe("a server's tool in a tool step", () => {
  const OFFERS = { one: ["search", "math_double"], two: ["search", "fetch"] };
  const call = (name: string, down?: string, more = {}) =>
    play(around({ kind: "tool", name, args: { q: 1 }, ...more }), {
      others: [double()],
      toolServers: [{ name: "one" }, { name: "two" }],
      answer({ call: { server, op, tool } }) {
        if (server === down) return { result: { type: "error", error: `${server} is down` } };
        const tools = OFFERS[server].map((name) => ({ name, inputSchema: { type: "object" } }));
        return { result: { type: "reply", value: op === "tools" ? { tools } : { structuredContent: [server, tool] } } };
      },
    });

  test.each([
    ["search", ["one", "search"]],
    ["fetch", ["two", "fetch"]],
    ["two.search", ["two", "search"]],
    ["one.math_double", ["one", "math_double"]],
  ])("%s is found", async (name, output) => expect((await call(name)).output).toEqual(output));

  test("the call carries the step's idempotency key, and has a timeout", async () => {
    const { call: sent, timeoutMs } = requestsOf((await call("search")).run).at(-1);
    expect(sent).toMatchObject({
      args: { q: 1 },
      meta: { "agent/idempotency_key": expect.stringMatching(/^\w{32}$/) },
    });
    expect(timeoutMs).toBe(600_000);
  });

  test("a server that is down is never stood in for, and does not hold up a name that says another", async () => {
    expect((await call("search", "one")).error).toMatch(/one is down/);
    expect((await call("two.search", "one")).output).toEqual(["two", "search"]);
  });
});

describe("at load", () => {
  const errorsWith = (top) => errorsOf(flow("done: {kind: finish, depends_on: start}", top));
  const configured = (...workflows) =>
    loadConfiguration(new Source("c.json", JSON.stringify({ workflows }))).diagnostics.map(({ message }) => message);

  test.each([{ type: "string" }, { type: ["array", "null"] }, { enum: [1] }, false])(
    "a tool with the input schema %j is refused",
    (schema) => expect(errorsWith({ tool: {}, inputs: { schema } })).toEqual([expect.stringMatching(/type: object/)]),
  );

  test.each([
    [{ name: "workflow_run" }, /would hide the built-in tool "workflow.run"/],
    [{ name: "pay now" }, /letters, digits/],
    [{ grant: { agents: true } }, /did you mean "agent"/],
    [{ mode: "later" }, /"sync" or "async"/],
  ])("tool: %j is refused", (tool, message) => expect(errorsWith({ tool })).toEqual([expect.stringMatching(message)]));

  test("two tools that are one name to a model are refused", () =>
    expect(configured(double(), napper({ tool: { name: "math_double" } }))).toEqual([
      'tool "math_double" clashes with the tool "math.double" of workflow "double"',
    ]));

  test("a step that names a tool which workflows lack is refused, wherever the tool is defined", () => {
    expect(configured(calling("math.double"), double())).toEqual([]);
    expect(configured(calling("math.doubel"), double())).toEqual([
      'step "it": tool "math.doubel" is unknown, disabled or not granted to workflows; did you mean "math.double"?',
    ]);
    expect(errorsOf(calling("workflow.create"))).toEqual([expect.stringMatching(/not granted to workflows/)]);
  });
});
