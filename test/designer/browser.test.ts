import { readFileSync } from "node:fs";
import { afterAll, expect } from "vitest";
import { parse } from "yaml";
import { PHONE, sees, seesNo, test, useConsole } from "../support/browser.ts";
import { chain } from "../support/stepwell.ts";
import { FAULTY, fenced, SOUND, startWriter, withheld } from "./model.ts";

const writer = await startWriter();
const workflows = [{ name: "owned", ...chain({ nap: { kind: "sleep", duration: "1s" } }) }];
const { api, open } = await useConsole({ workflows, intelligence: writer.intelligence });
afterAll(() => writer.stop());

const NEW = "/workflows/-/new";
const YAML = { headers: { "content-type": "application/yaml" } };

const button = (within, name) => within.getByRole("button", { name, exact: true });
const field = (page, label) => page.getByLabel(label, { exact: true });
const node = (page, id) => page.locator(`.react-flow__node[data-id="${id}"]`);
const offer = (page, title) => button(page.getByRole("complementary", { name: "Palette" }), title);
const tab = (page, name) => page.getByRole("tab", { name }).click();
const textOf = async (name) => (await api.ok("GET", `/v1/workflows/${name}/text`)).text;
const upload = (page, content) =>
  page.locator("[type=file]").setInputFiles({ name: "flow.yaml", mimeType: "text/yaml", buffer: Buffer.from(content) });

async function save(page, name) {
  await Promise.all([
    page.waitForResponse((reply) => reply.request().method() === "PUT"),
    button(page, "Save").click(),
  ]);
  await page.waitForURL(`**/workflows/${name}/edit`);
  await seesNo(page.getByText("Not saved", { exact: true }));
}

async function drag(page, from, to) {
  await from.hover();
  await page.mouse.down();
  const { x, y, width, height } = await to.boundingBox();
  await page.mouse.move(x + width / 2, y + height / 2, { steps: 4 });
  await page.mouse.up();
}

test("a workflow is designed from an empty canvas, with a body and a branch, then saved and run", async () => {
  const page = await open("/workflows");
  await page.getByRole("link", { name: "New workflow" }).click();
  await field(page, "Workflow name").fill("doubler");
  await offer(page, "For Each").click();
  await field(page, "over").pressSequentially("{{ inputs.list }}");
  await button(page, "Open for_each").click();
  expect(await offer(page, "End").isDisabled()).toBe(true);
  await field(page, "Search all kinds").fill("assign");
  await page.keyboard.press("Enter");
  await field(page, "value").fill("CEL: item * 2");
  await button(page, "Top level").click();
  await offer(page, "Branch").click();
  await offer(page, "End").click();
  await field(page, "output").fill('{doubled: "{{ steps.for_each.output }}"}');

  await offer(page, "End").dragTo(page.locator(".react-flow__pane"), { targetPosition: { x: 150, y: 560 } });
  await sees(node(page, "end_2").getByText("Nothing leads to this step."));
  await drag(page, node(page, "branch").locator(".source"), node(page, "end_2"));
  await node(page, "branch").click();
  await field(page, "when").first().fill("size(inputs.list) > 0");
  await field(page, "when").last().fill("true");
  await node(page, "for_each").getByText("for_each").click();
  await field(page, "id").fill("twice");
  await page.keyboard.press("Enter");
  await button(page, "No problems").click();
  await button(page, "Add an input").click();
  await field(page, "Input 1: name").fill("list");
  await field(page, "Input 1: type").selectOption("array");
  await field(page, "Input 1: name").blur();
  await save(page, "doubler");

  const { steps, layout } = parse(await textOf("doubler"));
  expect(steps.branch).toEqual({
    kind: "branch",
    depends_on: "twice",
    cases: [
      { goto: "end", when: "size(inputs.list) > 0" },
      { goto: "end_2", when: true },
    ],
  });
  expect(Object.keys(layout).sort()).toEqual(Object.keys(steps).sort());
  await button(page, "Run").click();
  await page.getByRole("dialog").getByLabel("list").fill("[1, 2, 3]");
  await page.getByRole("dialog").locator("[type=submit]").click();
  await page.waitForURL("**/runs/*");
  expect((await api.ended(page.url().split("/").at(-1))).output).toEqual({ doubled: [2, 4, 6] });
});

const COMMENTED = `# Owned by finance.
name: commented
concurrency: {max_runs: unlimited}
steps:
  start: {kind: manual}   # by hand

  # Someone must look.
  gate:
    kind: approval
    depends_on: start
    question: 'Refund?'   # keep it short
  done: {kind: finish, depends_on: gate}
`;

test("the canvas and the YAML edit one document, with one undo, and its comments survive a save and an export", async () => {
  await api.ok("PUT", "/v1/workflows/commented", COMMENTED, YAML);
  const page = await open("/workflows/commented");
  await page.getByRole("link", { name: "Edit" }).click();
  await node(page, "gate").click();
  await field(page, "question").fill("Pay?");
  await tab(page, "YAML");
  await sees(field(page, "YAML").getByText("'Pay?'"));
  await field(page, "YAML").press("Control+End");
  await page.keyboard.type("  # Typed here.\nextra: {kind: noop, depends_on: start}");
  await tab(page, "Canvas");
  await node(page, "extra").click();
  await page.keyboard.press("Delete");
  await seesNo(node(page, "extra"));
  await page.keyboard.press("Control+z");
  await sees(node(page, "extra"));
  await save(page, "commented");

  const expected = `${COMMENTED.replace("Refund?", "Pay?").replace("?'   #", "?' #")}  # Typed here.\n  extra: {kind: noop, depends_on: start}`;
  expect(await textOf("commented")).toBe(expected);
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Export as YAML").click()]);
  expect([download.suggestedFilename(), readFileSync(await download.path(), "utf8")]).toEqual([
    "commented.yaml",
    expected,
  ]);
});

test("a step is added and filled in by keyboard alone, and a link goes around the step between its ends", async () => {
  const cases = [{ when: "inputs.big", goto: "nap" }];
  const steps = { size: { kind: "branch", cases, default: "done" }, nap: { kind: "noop" } };
  await api.define("keyed", chain(steps));
  const page = await open("/workflows/keyed/edit");
  const link = await page.locator('[aria-label="From size to done"] .react-flow__edge-path').elementHandle();
  const crossesNap = (card, path) => {
    const { left, right, top, bottom } = card.getBoundingClientRect();
    return Array.from({ length: 50 }, (_, at) => path.getPointAtLength((at / 50) * path.getTotalLength()))
      .map((point) => point.matrixTransform(path.getScreenCTM()))
      .some(({ x, y }) => x > left && x < right && y > top && y < bottom);
  };
  expect(await node(page, "nap").evaluate(crossesNap, link)).toBe(false);

  await node(page, "start").press("Space");
  await field(page, "Search all kinds").fill("sleep");
  for (const key of ["Enter", "Tab", "Tab", "Tab"]) await page.keyboard.press(key);
  await page.keyboard.type("rest");
  await page.keyboard.press("Tab");
  await page.keyboard.type("5m");
  await page.keyboard.press("Control+s");
  await sees(page.getByText("Saved keyed."));
  expect(parse(await textOf("keyed")).steps.rest).toEqual({ kind: "sleep", depends_on: "start", duration: "5m" });
});

test("each fault blocks the save and is shown on its node, and an unreachable End only warns", async () => {
  const page = await open(NEW);
  const { start, done } = { start: { kind: "manual" }, done: { kind: "finish", depends_on: "start" } };
  const faults = [
    [{ name: undefined, steps: { start, done } }, "start", "The workflow needs a name."],
    [{ steps: { start, done: { ...done, depends_on: "ghost" } } }, "done", 'unknown step "ghost"'],
    [{ steps: { start } }, "start", "The workflow has no steps."],
    [{ steps: { start, ask: { kind: "approval", depends_on: "start" }, done } }, "ask", 'It needs "question".'],
    [{ steps: { start, nap: { kind: "noop", depends_on: "start" } } }, "start", "The workflow needs an End."],
    [
      {
        steps: {
          start,
          each: { kind: "subgraph", depends_on: "start", body: { steps: { nap: { kind: "sleep" } } } },
          done,
        },
      },
      "nap",
      'It needs "duration".',
    ],
  ];
  for (const [document, id, message] of faults) {
    await sees(button(page, "Save"));
    await upload(page, JSON.stringify({ name: "faulty", ...document }));
    await sees(node(page, Object.keys(document.steps).at(-1)));
    await button(page, "Save").click();
    await sees(page.getByRole("alert").getByText("Not saved").getByText(message));
    await sees(node(page, id).getByText(message));
  }
  expect((await api.call("GET", "/v1/workflows/faulty")).status).toBe(404);

  await upload(
    page,
    JSON.stringify({ name: "faulty", steps: { start, done, late: { kind: "finish", depends_on: "done" } } }),
  );
  await sees(node(page, "late").getByText("This finish is unreachable"));
  await sees(button(page, "1 warning"));
  await save(page, "faulty");
});

test("a file is imported as people save it, and one that cannot be read loses nothing", async () => {
  const page = await open(NEW);
  await sees(node(page, "start"));
  await upload(page, Buffer.from(`\uFEFF${COMMENTED.replaceAll("\n", "\r\n")}`));
  await sees(node(page, "gate"));
  await upload(page, Buffer.from("name: caf\xe9", "latin1"));
  await sees(page.getByRole("alert").getByText("not UTF-8"));
  await upload(page, "#".repeat(2 ** 21 + 1));
  await sees(page.getByRole("alert").getByText("limit of 2 MiB"));
  await upload(page, COMMENTED.replace("'Refund?'", "{{ inputs.question }}"));
  await page.getByRole("button", { name: /Line 11: .*put the value in quotes/ }).click();
  await sees(page.locator(".cm-activeLine", { hasText: "inputs.question" }));
  await tab(page, "Canvas");
  await sees(page.getByText("The YAML cannot be read"));
  await button(page, "Undo").click();
  await sees(node(page, "gate").getByText("Refund?"));
});

test("unsaved work outlives a reload, and replaces someone else's save only when told to", async () => {
  await api.define("shared", chain({}));
  const page = await open("/workflows/shared/edit");
  await field(page, "description").fill("Mine");
  await api.define("shared", { description: "Theirs", ...chain({}) });
  page.on("dialog", (dialog) => dialog.accept());
  await page.reload();
  await sees(page.getByText("Your unsaved changes are back."));
  await button(page, "Save").click();
  await sees(page.getByRole("dialog", { name: "shared has changed" }));
  expect(await textOf("shared")).toContain("Theirs");
  await button(page, "Replace it").click();
  await sees(page.getByText("Saved shared."));
  expect(await textOf("shared")).toContain("description: Mine");
});

test("a workflow that the configuration owns is read-only, and on a phone a copy of it is edited by touch", async () => {
  const page = await open("/workflows/owned/edit", { viewport: PHONE, hasTouch: true, colorScheme: "dark" });
  await sees(page.getByText("The configuration owns this workflow."));
  await node(page, "nap").tap();
  expect(await field(page, "duration").isDisabled()).toBe(true);
  await page.keyboard.press("Delete");
  expect([await node(page, "nap").count(), await button(page, "Save").count()]).toEqual([1, 0]);

  await page.getByRole("link", { name: "Edit a copy" }).tap();
  await sees(button(page, "Save"));
  await node(page, "nap").tap();
  await button(page, "Add step").tap();
  await offer(page, "Pause").tap();
  await field(page, "duration").fill("5m");
  // On a phone, the step after the new one may be out of sight.
  await button(page, "Show all").tap();
  await node(page, "done").tap();
  await button(page, "Disconnect nap").tap();
  await field(page, "Connect from").selectOption("pause");
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(PHONE.width);
  await save(page, "owned_copy");
  expect(parse(await textOf("owned_copy"))).toMatchObject({
    armed: false,
    steps: { pause: { kind: "pause", depends_on: "nap", duration: "5m" }, done: { depends_on: "pause" } },
  });
});

test("a description becomes a build whose attempts are shown, and its result opens in the designer, disarmed", async () => {
  const [repair, release] = withheld(fenced(SOUND));
  const description = writer.script("Tick <b>every</b> hour", fenced(FAULTY), repair);
  const page = await open("/workflows");
  await page.getByRole("link", { name: "Generate with AI" }).click();
  await field(page, "What should the workflow do?").fill(description);
  await button(page, "Generate").click();
  await sees(page.getByRole("region", { name: "Attempt 1" }).getByText('unknown kind "finnish"'));
  await sees(page.getByRole("region", { name: "Attempt 2" }).getByText("The model is writing"));
  await page.getByRole("link", { name: "Generate with AI" }).click();
  await sees(page.getByRole("region", { name: "Build queue" }).getByText("Repairing, attempt 2"));
  await page.getByRole("link", { name: description }).click();
  release();
  await sees(page.getByText("It loads"));
  await page.getByRole("link", { name: "Open in the designer" }).click();
  await sees(node(page, "tick"));
  expect((await api.call("GET", "/v1/workflows/ticking")).status).toBe(404);
  await save(page, "ticking");
  expect((await api.ok("GET", "/v1/workflows/ticking")).armed).toBe(false);
  expect(await textOf("ticking")).toContain("# Every hour is a guess.");
});

test("the designer is not for users, and with no model the build page says how to add one", async () => {
  await sees((await open(NEW, { as: "alice" })).getByText("Only operators design workflows"));
  api.configure({ workflows });
  api.child.kill("SIGHUP");
  await expect.poll(async () => (await api.ok("GET", "/v1/builds")).unavailable).toContain("no model");
  const page = await open("/workflows/-/builds", { viewport: PHONE });
  await sees(page.getByRole("heading", { name: "Add a model first" }));
  await sees(page.getByText("intelligence:"));
  expect((await api.call("POST", "/v1/builds", { description: "x" })).status).toBe(409);
});
