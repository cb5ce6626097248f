import { createServer } from "node:http";
import { afterAll, describe, expect, test } from "vitest";
import { cleanUp, folderWith } from "../support/command.ts";
import { around, flow } from "../support/virtual.ts";
import { DIALECTS, deploy, faultsOf, json, MOCKED, playStep, scripted, startMock } from "./deployment.ts";

const mock = startMock();
afterAll(cleanUp);

describe.each(DIALECTS)("in the %s dialect", (dialect) => {
  const config = (more = {}) => ({ intelligence: { endpoints: mock.url, dialect, model: "m", ...more } });

  test.each([
    ["kind: think, prompt: x", "```json\n[1]\n```", [1]],
    ["kind: summarize, input: x", " Short. ", { summary: "Short." }],
    ["kind: extract, input: x, output_schema: {type: object, required: [a]}", 'Here: {"a": 1}', { a: 1 }],
    ["kind: classify, input: x, classes: {bug: breaks, idea: null}", { class: "bug", confidence: 0.9, reason: "r" }],
    ["kind: route, input: x, choices: [sales, help]", { choice: "help", confidence: 0.6, reason: "r" }],
    [
      "kind: judge, input: x, rubric: y, levels: [poor, good]",
      { verdict: "pass", score: 8, confidence: 1, reasons: ["r"], level: "good" },
    ],
    [
      "kind: decide, state: x, questions: {urgent: {noul: Now.}, mood: {score: [calm, angry]}}",
      json({ urgent: { noul: 0.85 }, mood: { score: 0.8, confidence: 0.5 } }),
      {
        urgent: { noul: 0.85, confidence: 0.7, calibrated: false },
        mood: { score: 0.8, level: "angry", confidence: 0.5, calibrated: false },
        ...{ model: "m", escalated: false },
      },
    ],
  ])("{%s} gives its output and counts its tokens", async (step, said, output = said) => {
    mock.says(typeof said === "string" ? said : json(said));
    expect(await playStep(config(), `{${step}}`)).toMatchObject({
      output,
      tokens: 100,
      steps: { it: { tokens: 100 } },
    });
  });

  test("an invented class is sent back twice, and then fails the step", async () => {
    mock.says(json({ class: "spam" }));
    const { error } = await playStep(config(), "{kind: classify, input: x, classes: [bug, idea]}");
    expect(error).toContain('gave no usable answer in 3 tries: class must be "bug" or "idea", not "spam"');
    expect(mock.asked().map(({ messages }) => messages.length)).toEqual([2, 4, 6]);
  });

  test("think reads its paths, uses its role and its skills, and is asked again until its check holds", async () => {
    mock.says("no JSON", '{"n": 1}', '{"n": 9}');
    const directory = folderWith({ "tone.md": "\uFEFFBe plain.\r\n" });
    const all = { ...config({ roles: { think: "deep" } }), skills: { tone: { file: "tone.md" } } };
    const step = "{kind: think, prompt: Count., reads: inputs.list, check: result.n > 5, skills: tone}";
    expect((await playStep(all, step, { list: [4, 5] }, { directory })).output).toEqual({ n: 9 });
    const { model, messages } = mock.asked()[2];
    expect([model, messages[1].content]).toEqual(["deep", "inputs.list:\n[4,5]\n\nCount."]);
    expect(messages[0].content).toMatch(/# Skill: tone\n\nBe plain\.$/);
    expect(messages.at(-1).content).toContain("it fails the check result.n > 5");
  });
});

const decider = { requests: [], answers: {} };
const server = createServer(async (request, response) => {
  decider.requests.push(JSON.parse(Buffer.concat(await request.toArray()).toString()));
  response.end(json({ answers: decider.answers, usage: { input_tokens: 7 } }));
});
await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
afterAll(() => server.close().closeAllConnections());

describe("a decision model", () => {
  const config = (escalate = undefined) => ({
    intelligence: {
      ...{ endpoints: mock.url, model: "writer", roles: { decide: { model: "jev", confidence: 0.8 } } },
      providers: { d: { endpoints: `http://127.0.0.1:${server.address().port}`, dialect: "decisions" } },
      models: { jev: { model: "j1", provider: "d", kind: "decision", escalate } },
    },
  });
  const CLASSIFY = "kind: classify, input: {title: x}, classes: {bug: breaks, idea: adds}";
  const answering = (bug) => {
    decider.answers = { class: { choice: "bug", probabilities: { bug, idea: 0.1 } } };
  };

  test("is asked typed questions, and its answer is calibrated", async () => {
    answering(0.9);
    expect(await playStep(config(), `{${CLASSIFY}}`)).toMatchObject({
      output: { class: "bug", confidence: 0.9, calibrated: true, probabilities: { bug: 0.9 } },
      tokens: 7,
    });
    expect(decider.requests.at(-1)).toMatchObject({
      model: "j1",
      state: { title: "x" },
      questions: { class: { type: "choice", criteria: { bug: "breaks", idea: "adds" } } },
    });
  });

  test("that is unsure fails the step, is passed on, or is escalated once", async () => {
    answering(0.5);
    mock.says(json({ class: "idea", confidence: 0.2, reason: "r" }));
    expect((await playStep(config(), `{${CLASSIFY}}`)).error).toContain("a confidence of 0.5, where 0.8 is needed");
    expect((await playStep(config(), `{${CLASSIFY}, confidence: 0.5}`)).status).toBe("completed");
    expect((await playStep(config("writer"), `{${CLASSIFY}, on_unsure: continue}`)).output.unsure).toBe(true);
    expect(await playStep(config("writer"), `{${CLASSIFY}}`)).toMatchObject({
      output: { class: "idea", escalated: true },
      tokens: 107,
    });
    expect(mock.asked()).toHaveLength(1);
    expect(faultsOf({ ...config(), workflows: [around(`{${CLASSIFY}, on_unsure: escalate}`)] })).toEqual([
      expect.stringContaining("on_unsure: escalate, but its model (jev) names no `escalate` model"),
    ]);
  });

  test("that answers out of its options fails the step", async () => {
    decider.answers = { class: { choice: "spam" } };
    expect((await playStep(config(), `{${CLASSIFY}}`)).error).toContain('not "spam"');
  });
});

describe("a decision guard", () => {
  const holds = (noul) => json({ holds: { noul } });
  const play = async (steps, ...turns) =>
    (await deploy({ ...MOCKED, workflows: [flow(steps)] }, { answer: scripted(...turns) })).play();
  const GUARD = "when: {noul: It is a refund., confidence: 0.6}";

  test.each([
    [0.9, "done"],
    [0.7, "pruned"],
    [0.1, "pruned"],
  ])("at %s leaves its step %s, and never fails the run", async (noul, status) => {
    const played = await play(
      `
      read: {kind: assign, depends_on: start, value: money back}
      pay: {kind: assign, depends_on: read, value: "\${ source }", ${GUARD}}
      done: {kind: finish, depends_on: [read, pay], output: "{{ /steps/pay.when/output/holds/noul }}"}`,
      holds(noul),
    );
    expect(played).toMatchObject({
      output: noul,
      steps: { pay: { status, output: noul > 0.8 ? "money back" : null } },
    });
    expect(played.calls[0].messages[0].content).toEqual({ read: "money back" });
  });

  test("is asked for the case that is chosen, and not for the other", async () => {
    const { steps, calls } = await play(
      `
      pick: {kind: switch, depends_on: start, on: b, cases: {a: a, b: b}}
      a: {kind: noop, depends_on: pick, ${GUARD}}
      b: {kind: noop, depends_on: pick, ${GUARD}}
      done: {kind: finish, depends_on: [a, b]}`,
      holds(1),
    );
    expect([steps.a.status, steps["a.when"].status, steps.b.status, calls.length]).toEqual([
      "pruned",
      "pruned",
      "done",
      1,
    ]);
  });

  test("in a body is asked about the element, and skips", async () => {
    const body = `{steps: {keep: {kind: template, value: "{{ item }}", ${GUARD}}}}`;
    const { output, calls, steps } = await play(
      `
      each: {kind: foreach, depends_on: start, over: [x, y], body: ${body}}
      done: {kind: finish, depends_on: each, output: "{{ steps.each.output }}"}`,
      ...[holds(0), holds(1)],
    );
    expect([output, calls.map(({ messages }) => messages[0].content), steps.each.tokens]).toEqual([
      [null, "y"],
      ["x", "y"],
      200,
    ]);
  });
});
