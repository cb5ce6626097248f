import { Agent, getGlobalDispatcher, setGlobalDispatcher } from "undici";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { Client } from "../../src/client/client.ts";
import { hasEnded } from "../../src/protocol/runs.ts";
import { atTerminal, cleanUp, folderWith, hasTerminal, launch, stepwell } from "../support/command.ts";
import { chain, freePort, serve, tokenOf } from "../support/stepwell.ts";

afterAll(cleanUp);

const HOSTILE = "a\u001b]0;title\u0007\u001b[2J\u009b31m\r\u202eb";
const GATE = { kind: "approval", question: "Go on with {{ inputs.text | it }}?", details: "{{ inputs }}" };
const NAP = { kind: "sleep", duration: "1h" };

const WORKFLOWS = {
  echo: chain({}, "{{ inputs }}", { description: HOSTILE, inputs: { schema: { type: "object" } } }),
  gated: chain({ gate: GATE }, "{{ steps.gate.output.comment }}", { key: "{{ inputs.text | none }}" }),
  quorum: chain({ gate: { ...GATE, required: 2 } }),
  both: { steps: { ...chain({ one: GATE }).steps, two: { ...GATE, depends_on: "start" } } },
  asks: chain(
    {
      count: { kind: "human", question: "How many?", schema: { type: "integer" } },
      code: { kind: "human", question: "Code?" },
    },
    ["{{ steps.count.output }}", "{{ steps.code.output }}"],
  ),
  listed: chain({}),
  naps: chain({ nap: NAP }),
  called: chain({ paid: { kind: "webhook.wait" } }),
  lanes: chain({
    each: { kind: "foreach", over: [1], body: { steps: { hear: { kind: "wait", on: "signal", signal: "go" } } } },
  }),
  fails: chain({ stop: { kind: "fail", message: "{{ inputs.text | broken }}" } }),
  stalls: chain({ never: { kind: "noop", when: "false" } }),
  refuses: chain({ no: { kind: "finish", status: "refused" } }),
  exceeds: chain({ a: { kind: "noop" }, b: { kind: "noop" } }, null, { limits: { steps: 1 } }),
  lingers: chain({ nap: NAP }, null, { limits: { deadline: "100ms" } }),
  floods: chain({
    each: {
      kind: "foreach",
      over: [...Array(30).keys()],
      on_error: "continue",
      body: { steps: { stop: { kind: "fail" } } },
    },
  }),
};

const server = await serve({ workflows: Object.entries(WORKFLOWS).map(([name, workflow]) => ({ name, ...workflow })) });
afterAll(() => server.dispose());

const cwd = folderWith();
const as = (who) => ({ cwd, env: { STEPWELL_URL: server.url, STEPWELL_TOKEN: tokenOf(who) } });
const cli = (...args) => stepwell(args, as("ops"));
const json = async (...args) => JSON.parse((await cli(...args, "--json")).stdout);

test.concurrent("a workflow is checked, put, shown and deleted, and its faults name its file", async ({ expect }) => {
  const steps = (kind) => `steps:\n  start: {kind: ${kind}, every: 1h}\n  done: {kind: finish, depends_on: start}\n`;
  const folder = folderWith({ "hourly.yaml": steps("schedule"), "bad.yaml": `name: bad\n${steps("schedul")}` });
  const put = (...args) => stepwell(["put", ...args], { ...as("ops"), cwd: folder });
  const refused = { code: 2, stderr: expect.stringMatching(/^bad.yaml:3:17: error: .*did you mean "schedule"/) };
  expect(await Promise.all([put("bad.yaml"), put("bad.yaml", "--check")])).toMatchObject([refused, refused]);
  expect((await put("hourly.yaml")).stdout).toMatch(/^Saved hourly/);
  expect((await cli("workflow", "hourly")).stdout).toMatch(/start +schedule +20\d\d-/);
  expect(await cli("delete", "hourly")).toMatchObject({ code: 0 });
  expect((await server.call("GET", "/v1/workflows/hourly")).status).toBe(404);
});

test.concurrent("steps lists what happened inside a run's bodies", async ({ expect }) => {
  const { stdout, stderr } = await cli("steps", (await server.run("floods")).id, "--limit", "2");
  expect(stdout.match(/^each\[\d+\]\.stop +fail +failed/gm)).toHaveLength(2);
  expect(stderr).toContain("more than 2");
});

test.concurrent("steps says what a step inside a body waits for", async ({ expect }) => {
  const { id } = await server.reaches((await server.begin("lanes")).id, "suspended");
  expect((await cli("steps", id)).stdout).toContain('each[0].hear waits for the signal "go"');
});

test.concurrent("show gives the URL that a run waits to be called at", async ({ expect }) => {
  const { id } = await server.reaches((await server.begin("called")).id, "suspended");
  const [, url] = /^paid waits until 20\S+ \(in .+\) for a POST to (\S+)$/m.exec((await cli("show", id)).stdout);
  expect((await fetch(url, { method: "POST" })).status).toBe(202);
});

async function waiting(name, inputs = {}, gates = 1) {
  const { id } = await server.begin(name, inputs);
  return { id, gates: await server.gates(id, gates) };
}

describe("start", () => {
  test.each([
    ["fails", 1, 'step "stop" failed: broken'],
    ["stalls", 3, "Run stalled"],
    ["refuses", 5, "Run refused"],
    ["exceeds", 7, "limits.steps"],
    ["lingers", 124, "limits.deadline"],
    ["ecoh", 2, 'did you mean "echo"'],
  ])("--wait on %s is exit %i", async (name, code, cause) => {
    expect(await cli("start", name, "--wait")).toEqual({ code, stdout: "", stderr: expect.stringContaining(cause) });
  });

  test("--wait prints the output, even one that is an artifact", async () => {
    const inputs = { text: "x".repeat(200_000) };
    const { code, stdout } = await stepwell(["start", "echo", "--input-file", "-", "--wait"], {
      ...as("ops"),
      stdin: JSON.stringify(inputs),
    });
    expect([code, JSON.parse(stdout)]).toEqual([0, inputs]);
  });

  test("inputs that miss the schema are exit 2", async () => {
    expect(await cli("start", "echo", "--input", "[]")).toMatchObject({
      code: 2,
      stderr: "stepwell: inputs must be object\n",
    });
  });

  test("it prints the id alone, and one key names one run", async () => {
    const { stdout } = await cli("start", "echo", "--idempotency-key", "k1");
    expect(await json("start", "echo", "--idempotency-key", "k1", "--wait")).toMatchObject({
      id: stdout.trim(),
      status: "completed",
    });
  });

  test("a fan-out's failures do not flood the progress", async () => {
    const { stderr } = await cli("start", "floods", "--wait");
    expect(stderr.match(/^each\[\d+\].stop: failed/gm)).toHaveLength(20);
    expect(stderr).toContain("10 more failures");
  });
});

describe("gates", () => {
  test("approvals and show say how to answer, and only the first decision counts", async () => {
    const { id, gates } = await waiting("gated");
    for (const { stdout } of await Promise.all([cli("approvals", "--run", id), cli("show", id)]))
      expect(stdout).toMatch(new RegExp(`gate: Go on with it\\?.* approve ${gates[0].id}`, "s"));
    expect(await cli("approve", gates[0].id, "--comment", "fine")).toMatchObject({
      code: 0,
      stdout: `Approved gate in run ${id} of gated.\n`,
    });
    expect(await cli("deny", gates[0].id)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("already been decided"),
    });
    expect((await server.ended(id)).output).toBe("fine");
  });

  test("a run's id stands for its gate, unless it has several", async () => {
    const [one, two] = await Promise.all([waiting("gated"), waiting("both", {}, 2)]);
    expect(await json("deny", one.id)).toMatchObject({ decided: true, votes: [{ decision: "deny", by: "ops" }] });
    const { code, stderr } = await cli("approve", two.id);
    expect([code, two.gates.every((gate) => stderr.includes(gate.id))]).toEqual([2, true]);
  });

  test("an approval that is not the last says so", async () => {
    expect((await cli("approve", (await waiting("quorum")).id)).stdout).toContain("It needs 1 more approval.");
  });

  test("an answer is typed by its gate's schema, and one that does not fit leaves the gate open", async () => {
    const { id } = await waiting("asks");
    expect(await cli("approve", id)).toMatchObject({ code: 2, stderr: expect.stringContaining("asks a question") });
    expect(await cli("answer", id, "many")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("must be integer"),
    });
    await cli("answer", id, "42");
    await cli("answer", (await server.gateAt(id, "code")).id, "42");
    expect((await server.ended(id)).output).toEqual([42, "42"]);
  });

  test.runIf(hasTerminal)("start --wait asks at a terminal, and a denial takes its reason", async () => {
    const terminal = atTerminal(["start", "gated", "--wait"], as("alice"));
    await terminal.prints(/Approve\?/);
    terminal.type("no\r");
    await terminal.prints(/Why\?/);
    terminal.type("too dear\r");
    expect(await terminal.ended).toMatchObject({
      code: 5,
      stdout: expect.stringContaining("denied by alice: too dear"),
    });
  });

  test.runIf(hasTerminal)("a prompt ends when someone else answers its gate", async () => {
    const terminal = atTerminal(["start", "gated", "--wait"], as("alice"));
    const [, id] = await terminal.prints(/run (\w+) of.*Approve\?/s);
    await server.answer((await server.gates(id))[0], { decision: "approve" });
    expect(await terminal.ended).toMatchObject({ code: 0, stdout: expect.stringContaining("approved by ops") });
  });
});

describe("runs", () => {
  test("runs lists the newest first, and says when there are more", async () => {
    const ids = [];
    for (let count = 0; count < 3; count++) ids.unshift((await server.run("listed")).id);
    const { stdout, stderr } = await cli("runs", "--workflow", "listed", "--status", "completed", "--limit", "2");
    expect(
      stdout
        .trim()
        .split("\n")
        .map((line) => line.split(/ +/, 3)),
    ).toEqual([["RUN", "WORKFLOW", "STATUS"], ...ids.slice(0, 2).map((id) => [id, "listed", "completed"])]);
    expect(stderr).toContain("more than 2");
  });

  test("Ctrl-C leaves a followed run alone, and cancel ends it", async () => {
    const { id } = await server.begin("naps");
    const [left, stayed] = [0, 1].map(() => launch(["show", id, "--follow"], as("ops")));
    await left.prints(/nap: waiting/);
    expect(await left.kill("SIGINT")).toMatchObject({ code: 130, stderr: expect.stringContaining("The run goes on") });
    expect(await json("cancel", id, "--reason", "enough")).toMatchObject({ status: "cancelled", error: "enough" });
    expect(await stayed.ended).toMatchObject({ code: 1, stderr: expect.stringMatching(/Run cancelled.*: enough/) });
  });

  test("no text of a run reaches the terminal as a control character", async () => {
    const inputs = { text: HOSTILE };
    const [gated, failed, echoed] = await Promise.all([
      waiting("gated", inputs),
      server.run("fails", inputs),
      server.run("echo", inputs),
    ]);
    const commands = [
      ["workflows"],
      ["runs", "--key", HOSTILE],
      ["show", gated.id],
      ["show", failed.id],
      ["show", failed.id, "--follow"],
      ["show", HOSTILE],
    ];
    for (const command of commands) {
      const { stdout, stderr } = await cli(...command);
      expect(stdout + stderr).toContain("\\u001b[2J");
      expect((stdout + stderr).replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
    }
    const { stdout } = await cli("show", echoed.id, "--json");
    expect(stdout).not.toMatch(/[\u009b\u202e]/);
    expect(JSON.parse(stdout).output).toEqual(inputs);
  }, 180_000);
});

test("a wrong token, an unknown run and an absent server each have their message", async () => {
  const url = `http://127.0.0.1:${await freePort()}`;
  expect(
    await Promise.all([stepwell(["runs"], as("nobody")), cli("show", "nothing"), cli("runs", "--url", url)]),
  ).toMatchObject([
    { code: 1, stderr: "stepwell: the token is not valid\n" },
    { code: 2, stderr: 'stepwell: there is no run "nothing"\n' },
    { code: 1, stderr: `stepwell: cannot reach ${url}: nothing listens there\n` },
  ]);
});

test("the client's wait may be longer than fetch waits for a reply", async () => {
  const usual = getGlobalDispatcher();
  setGlobalDispatcher(new Agent({ headersTimeout: 1 }));
  onTestFinished(() => setGlobalDispatcher(usual));
  const client = new Client({ url: server.url, token: tokenOf("ops") });
  const { id, status } = await client.start("gated", { wait: "2s" });
  expect(hasEnded(status)).toBe(false);
  setGlobalDispatcher(usual);
  await client.cancel(id);
});

test("the client gives each event once across a crash of the server", async () => {
  const client = new Client({ url: `${server.url}/`, token: tokenOf("ops") });
  const { id } = await client.start("gated");
  const [seen, outages] = [[], []];
  for await (const event of client.events(id, { onOutage: (error) => outages.push(error) })) {
    seen.push(event);
    if (event.type === "gate.opened") server.crash().then(() => client.answer(event.gate, { decision: "approve" }));
  }
  const replay = async (after) => {
    const events = [];
    for await (const event of client.events(id, { after })) events.push(event);
    return events;
  };
  expect(outages).toHaveLength(1);
  expect(seen.at(-1)).toMatchObject({ type: "run", status: "completed" });
  expect(seen).toEqual(await replay(0));
  expect(await replay(seen.at(-1).seq)).toEqual([]);
}, 120_000);
