import { afterAll, test } from "vitest";
import { expectProblem } from "../gateway/replies.ts";
import { cleanUp, stepwell } from "../support/command.ts";
import { Remote } from "../support/remote.ts";
import { chain, serve, tokenOf, until } from "../support/stepwell.ts";

const remote = await Remote.start();
const api = await serve();
afterAll(() => Promise.all([api.dispose(), remote.close(), cleanUp()]));

const retry = (id, body = undefined, as = "ops") => api.call("POST", `/v1/runs/${id}/retry`, body, { as });
const command = (...words) => stepwell(words, { env: { STEPWELL_URL: api.url, STEPWELL_TOKEN: tokenOf("ops") } });

test("a fan-out of 1,000 that fails at element 900 is mended, and sends no finished element again", async ({
  expect,
}) => {
  remote.on("/rows", (response, { body }) => response.writeHead(body.amount === "n/a" ? 400 : 200).end(`${body.id}`));
  const importing = (amount) => {
    const send = remote.post("/rows", { json: { id: "{{ item.id }}", amount }, idempotency: true });
    const each = { kind: "foreach", over: "{{ inputs.rows }}", body: { steps: { send } } };
    return chain({ each }, "CEL: steps.each.output.map(reply, reply.body)");
  };
  const rows = Array.from({ length: 1000 }, (_, id) => ({
    id,
    amount: id === 900 ? "n/a" : "1",
    note: "x".repeat(50),
  }));
  await api.define("import", importing("{{ item.amount }}"));
  const failed = await api.ended((await api.begin("import", { rows })).id);
  expect(failed).toMatchObject({ status: "failed", error: expect.stringContaining("each[900].send") });
  const { steps } = await api.ok("GET", `/v1/runs/${failed.id}/steps?limit=1000`);
  const finished = new Set(steps.filter(({ status }) => status === "done").map(({ output }) => Number(output.body)));
  expect(finished.size).toBeGreaterThan(890);
  const before = remote.callsTo("/rows");

  await api.define("import", importing('CEL: item.amount == "n/a" ? "0" : item.amount'));
  const { status, headers, json } = await retry(failed.id, { latest: true });
  expect([status, headers.get("location")]).toEqual([202, `/v1/runs/${json.id}`]);
  const run = await api.ended(json.id);
  expect(run).toMatchObject({ status: "completed", retry_of: failed.id, inputs: { rows } });
  expect(run.output.map(Number)).toEqual(rows.map(({ id }) => id));
  const sentBy = (id) => remote.callsTo("/rows").filter(({ body }) => body.id === id);
  for (const { id } of rows) {
    if (finished.has(id)) expect(sentBy(id)).toHaveLength(1);
    expect(new Set(sentBy(id).map(({ key }) => key)).size).toBe(1);
  }
  expect(remote.callsTo("/rows").length - before.length).toBeLessThan(110);
  expect((await api.runsOf("import")).map(({ retry_of, retried_as }) => [retry_of, retried_as])).toEqual([
    [failed.id, undefined],
    [undefined, run.id],
  ]);
});

test("only an operator or the run's own user retries it, once, and each refusal says why", async ({ expect }) => {
  const steps = { one: { kind: "assign", value: 1 }, gate: { kind: "approval", question: "OK?" } };
  await api.define("gated", chain(steps));
  const [{ id }, bots] = await Promise.all(["alice", "trusted"].map((as) => api.begin("gated", {}, { as })));
  expectProblem(await retry(id), 409, "only a run that has ended");
  await api.gates(id);
  await api.ok("POST", `/v1/runs/${id}/cancel`);
  await api.ended(id);
  expectProblem(await retry(id, {}, "bob"), 404, "there is no run");
  expectProblem(await retry(bots.id, {}, "trusted"), 403, "an agent never");
  expectProblem(await retry(id, { from: "gaet" }), 422, 'did you mean "gate"');
  expectProblem(await retry(id, { form: "gate" }), 400, "form");
  await api.define("gated", chain({ gate: steps.gate }));
  expectProblem(await retry(id, { latest: true }, "alice"), 422, 'the kept step "one": it is no longer there');
  await api.define("gated", chain(steps, undefined, { access: { roles: ["operator"] } }));
  expectProblem(await retry(id, {}, "alice"), 404, "gated");

  const replies = await Promise.all([retry(id), retry(id)]);
  const [made, refused] = replies.sort((a, b) => a.status - b.status);
  expect(made.json).toMatchObject({ retry_of: id, principal: "alice" });
  expectProblem(refused, 409, `already been retried as ${made.json.id}`);
});

test("the command retries a run, and the retry has its own copy of large outputs through a crash", async ({
  expect,
}) => {
  const steps = {
    big: remote.post("/big?size=200000"),
    flaky: remote.post("/flaky?fail=1"),
    gate: { kind: "approval", question: "OK?" },
  };
  await api.define("flaky", chain(steps, "CEL: size(steps.big.output.body)"));
  const failed = await api.run("flaky");
  const followed = async () => (await command("show", failed.id, "--follow")).stderr;
  expect(await followed()).toContain(` retry ${failed.id}`);
  const id = (await command("retry", failed.id)).stdout.trim();
  expect(await followed()).not.toContain("To retry it");
  const [gate] = await api.gates(id);
  await api.crash();
  await api.answer(gate, { decision: "approve" });
  const run = await api.ended(id);
  expect(run).toMatchObject({ output: 200_000, steps: { big: { kept: true } } });
  expect(run.steps.big.output.$artifact).toContain(id);
  expect(remote.callsTo("/big")).toHaveLength(1);
  expect((await command("show", id)).stdout).toMatch(new RegExp(`Retry of +${failed.id}[^]*big +http +done +1 +kept`));
  expect(await command("retry", id, "--from", "done", "--wait")).toMatchObject({ code: 0, stdout: "200000\n" });
});

test("a retry has the sensitive content that kept steps read, and neither run shows it", async ({ expect }) => {
  const read = { kind: "artifact.get", id: "{{ steps.make.output.id }}" };
  const steps = {
    make: { kind: "artifact.create", name: "a", content: "salaries", sensitive: true },
    read,
    each: {
      kind: "foreach",
      over: [1],
      body: {
        steps: {
          own: read,
          send: remote.post("/payroll?fail=1", { depends_on: "own" }),
          count: { kind: "assign", depends_on: "send", value: "CEL: size(steps.own.output.content)" },
        },
      },
    },
  };
  await api.define("payroll", chain(steps, "CEL: steps.each.output + [size(steps.read.output.content)]"));
  const failed = await api.run("payroll");
  const run = await api.ended((await retry(failed.id)).json.id);
  expect(run).toMatchObject({ output: [8, 8], steps: { read: { kept: true } } });
  for (const path of [failed.id, run.id].flatMap((id) => [id, `${id}/steps`, `${id}/events`])) {
    const { text } = await api.call("GET", `/v1/runs/${path}`);
    expect([text.includes("[sensitive]"), text.includes("salaries")], path).toEqual([true, false]);
  }
  expect(api.log).not.toContain("salaries");
});

test("a retry that finds no slot leaves the run as it was, and a run that is not durable is retried too", async ({
  expect,
}) => {
  const steps = { a: remote.post("/{{ inputs.tag }}/a"), b: remote.post("/{{ inputs.tag }}/b?fail=1") };
  await api.define(
    "narrow",
    chain(steps, undefined, { durable: false, concurrency: { max_runs: 1, on_overflow: "drop" } }),
  );
  const failed = await api.run("narrow", { tag: "first" });
  const release = remote.hold("/other/a");
  const other = await api.begin("narrow", { tag: "other" });
  expect((await retry(failed.id)).json.detail).toContain("no free slot");
  release();
  await api.ended(other.id);
  const reply = await until("a slot", async () => {
    const tried = await api.call("POST", `/v1/runs/${failed.id}/retry?wait=30s`);
    return tried.status === 200 && tried;
  });
  expect([reply.json.status, remote.callsTo("/first/a").length]).toEqual(["completed", 1]);
});
