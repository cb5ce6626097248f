import { readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import {
  atTerminal,
  cleanUp,
  folderWith,
  hasTerminal,
  launch,
  paste,
  processesNaming,
  restateOf,
  stepwell,
} from "../support/command.ts";
import { Remote } from "../support/remote.ts";
import { chain, until } from "../support/stepwell.ts";

afterAll(cleanUp);

const remote = await Remote.start();
afterAll(() => remote.close());

const GATE = { kind: "approval", question: "Go on?" };

/** A folder with one workflow, and a TMPDIR of its own. */
function project(workflow, files = {}) {
  const TMPDIR = folderWith();
  return { cwd: folderWith({ "flow.json": { name: "flow", ...workflow }, ...files }), env: { TMPDIR } };
}

const leavesNothing = ({ env: { TMPDIR } }) =>
  until("nothing to be left", () => !readdirSync(TMPDIR).length && !processesNaming(TMPDIR).length);

test("a large output goes whole to stdout, progress to stderr, and nothing is left behind", async () => {
  const call = remote.post("/secret", { headers: { authorization: "{{secret:FROM_FILE}} {{secret:SET}}" } });
  const at = project(chain({ call }, "{{ inputs }}"), {
    "in.json": `\uFEFF{"id": 1234567890123456789,\r\n"text": "${"x".repeat(300_000)}"}`,
    ".env": "\uFEFFFROM_FILE='one'\r\nSET=lost\r\n",
  });
  const args = ["run", "flow.json", "--input-file", "in.json", "--env", ".env"];
  const { code, stdout, stderr } = await stepwell(args, { ...at, env: { ...at.env, SET: "two" } });
  expect(stderr).toMatch(
    /^Started run \w+ of flow.\nstart: done .*\ncall: running .*\ncall: done .*\ndone: done .*\nRun completed/,
  );
  expect([code, JSON.parse(stdout)]).toEqual([0, { id: "1234567890123456789", text: "x".repeat(300_000) }]);
  expect(remote.callsTo("/secret")).toMatchObject([{ headers: { authorization: "one two" } }]);
  expect(readdirSync(at.env.TMPDIR)).toEqual([]);
  await leavesNothing(at);
});

test("of a configuration, only the chosen workflow runs, once, on an embedded server", async () => {
  const once = (name, finish = {}) => ({
    name,
    steps: {
      start: { kind: "once", inputs: { from: "once" } },
      call: remote.post(`/${name}`, { depends_on: "start" }),
      done: { kind: "finish", depends_on: "call", ...finish },
    },
  });
  const config = {
    workflows: [once("other"), once("chosen", { status: "refused", reason: "not today", output: "{{ inputs.from }}" })],
    principals: [{ id: "ops", role: "operator", token: "{{secret:NOT_SET}}" }],
    restate: { url: `${remote.url}/restate`, admin_url: `${remote.url}/restate` },
  };
  const cwd = folderWith({ "stepwell.json": config });
  const { code, stdout, stderr } = await stepwell(["run", "stepwell.json", "--workflow", "chosen"], { cwd });
  expect([code, stdout]).toEqual([5, '"once"\n']);
  expect(stderr).toMatch(/Run refused.*: not today/);
  expect(remote.calls.map(({ path }) => path).filter((path) => /other|chosen|restate/.test(path))).toEqual(["/chosen"]);
});

const refusing = folderWith({
  "flow.json": { name: "flow", ...chain({}), inputs: { schema: { required: ["order"] } } },
  "wrong.json": { name: "wrong", steps: {} },
  "two.json": { workflows: ["alpha", "beta"].map((name) => ({ name, ...chain({}) })) },
});

test.each([
  [["wrong.json"], "wrong.json:1:"],
  [["flow.json"], "must have required property 'order'"],
  [["flow.json", "--input", "order=1"], "--input is not valid JSON"],
  [["two.json"], "choose one with --workflow: alpha, beta"],
  [["two.json", "--workflow", "alhpa"], 'did you mean "alpha"'],
])("%j is exit 2, and makes no data", async (args, cause) => {
  const { code, stdout, stderr } = await stepwell(["run", ...args, "--data-dir", "data"], { cwd: refusing });
  expect(stderr).toContain(cause);
  expect([code, stdout, readdirSync(refusing).includes("data")]).toEqual([2, "", false]);
});

test("a refusal stops the server that had begun to start", async () => {
  const at = project({ steps: {} });
  expect((await stepwell(["run", "flow.json"], at)).code).toBe(2);
  expect(readdirSync(at.env.TMPDIR)).toEqual([]);
  await leavesNothing(at);
});

test("with --data-dir, the same command carries a run on after SIGKILL and Ctrl-C, and repeats no finished call", async () => {
  const at = project(
    chain({ first: remote.post("/first"), second: remote.post("/second"), gate: GATE }, "{{ run.id }}"),
  );
  const args = ["run", "flow.json", "--data-dir", "data"];
  const release = remote.hold("/second");
  const killed = launch(args, at);
  const [, id] = await killed.prints(/Started run (\w+)/);
  await remote.called("/second");
  await killed.kill("SIGKILL");
  release();

  const stopped = launch(args, at);
  await stopped.prints(/Go on\?[\s\S]* deny /);
  expect(await stopped.kill("SIGINT")).toMatchObject({ code: 130, stderr: expect.stringContaining("The run is kept") });

  const last = launch(args, at);
  const [command] = await last.prints(/node .* approve .*/);
  expect((await paste(command, at)).code).toBe(0);
  expect(await last.ended).toMatchObject({
    code: 0,
    stdout: `"${id}"\n`,
    stderr: expect.stringContaining(`Carrying on run ${id}`),
  });
  expect(remote.callsTo("/first")).toHaveLength(1);
  expect(new Set(remote.callsTo("/second").map(({ key }) => key)).size).toBe(1);
  expect(readdirSync(join(at.cwd, "data")).filter((name) => name.startsWith("unfinished"))).toEqual([]);
}, 180_000);

test("--fresh cancels the unfinished run and starts another", async () => {
  const at = project(chain({ gate: GATE }));
  const args = ["run", "flow.json", "--data-dir", "data"];
  const first = launch(args, at);
  const [, id] = await first.prints(/Started run (\w+)/);
  expect((await first.kill("SIGTERM")).code).toBe(143);
  const second = launch([...args, "--fresh"], at);
  await second.prints(/ deny /);
  const { runs } = JSON.parse((await stepwell(["runs", "--json", "--data-dir", "data"], at)).stdout);
  expect(runs).toMatchObject([{ status: "suspended" }, { id, status: "cancelled" }]);
  await second.kill("SIGKILL");
}, 120_000);

test("a run goes on when its Restate dies, and SIGKILL leaves no process and no temporary folder", async () => {
  const at = project(chain({ call: remote.post("/held"), gate: GATE }));
  const release = remote.hold("/held");
  const running = launch(["run", "flow.json"], at);
  await remote.called("/held");
  process.kill((await restateOf(running)).pid, "SIGKILL");
  release();
  await running.prints(/Go on\?/);
  expect(running.stderr.match(/^start: done/gm)).toHaveLength(1);
  await running.kill("SIGKILL");
  await leavesNothing(at);
}, 120_000);

test.runIf(hasTerminal)(
  "at a terminal, gates are asked until the answer fits, and Ctrl-C cancels the run",
  async () => {
    const count = { kind: "human", question: "How many?", schema: { type: "integer" } };
    const last = { kind: "approval", question: "Really {{ steps.count.output }}?" };
    const at = project(chain({ gate: GATE, count, last }));
    const terminal = atTerminal(["run", "flow.json"], at);
    const dialogue = [
      [/Go on\?.*Approve\? \[y\/n\]/s, "perhaps\r"],
      [/perhaps.*Approve\?/s, "Y\r"],
      [/How many\?.*Your answer:/s, "some\r"],
      [/answer must be integer.*Your answer:/s, "12\r"],
      [/Really 12\?.*Approve\?/s, "\x03"],
    ];
    for (const [prompt, keys] of dialogue) {
      await terminal.prints(prompt);
      terminal.type(keys);
    }
    expect(await terminal.ended).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/✓ count.*Run cancelled.*SIGINT/s),
    });
    await leavesNothing(at);
  },
  120_000,
);
