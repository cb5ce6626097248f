import { expect } from "vitest";
import { button, PHONE, sees, seesNo, test, useConsole } from "../support/browser.ts";
import { chain } from "../support/stepwell.ts";

const { api, open } = await useConsole();

const ask = { kind: "approval", question: "Go on?" };
const each = (steps) => ({ kind: "foreach", over: "{{ inputs.list }}", body: { steps } });
const numbers = (length) => Array.from({ length }, (_, at) => at);

const region = (page, name) => page.getByRole("region", { name, exact: true });
const tab = (page, name) => page.getByRole("tab", { name, exact: true });
const reaches = (page, status) => sees(page.getByRole("status", { name: "Run status" }).getByText(status));

async function begin(name, workflow, inputs = {}, as = "ops") {
  await api.define(name, workflow);
  return `/runs/${(await api.begin(name, inputs, { as })).id}`;
}

test("a live run is followed on its own graph, approved on its page, and shows what each step got and gave", async () => {
  const markup = '<img src=x onerror="alert(1)">';
  const say = { kind: "template", text: "Dear {{ inputs.name }}" };
  const link = await begin("live", chain({ ask, say }), { name: markup });
  await api.define("live", chain({ other: { kind: "noop" } }));
  const page = await open(link);
  await sees(button(page, "ask, approval, suspended"));
  await sees(button(page, "say, template, pending"));

  const pending = region(page, "Pending approvals");
  await pending.getByLabel("Comment").fill("Looks right");
  await button(pending, "Approve").click();
  await reaches(page, "Completed");
  await seesNo(pending);
  await sees(region(page, "Decisions").getByText("Looks right"));

  await button(page, "say, template, done").press("Enter");
  await sees(region(page, "Input").getByText(`Dear ${markup}`));
  await sees(region(page, "Output").getByText(`Dear ${markup}`));
  expect(await page.locator("main img").count()).toBe(0);
  await tab(page, "Events").click();
  await page.reload();
  await sees(page.getByText("ops approved: Looks right"));
  await sees(region(page, "Step say"));
});

test("a user follows their own run on a phone, without the inputs of its steps, and denies its gate", async () => {
  const say = { kind: "template", text: "{{ run.id }}" };
  const link = await begin("own", chain({ say, ask: { ...ask, details: "A long story.\n".repeat(60) } }), {}, "bob");
  const page = await open(`${link}?step=say`, { as: "bob", viewport: PHONE, hasTouch: true });
  const pending = region(page, "Pending approvals");
  const bottomOf = (locator) => locator.evaluate((element) => element.getBoundingClientRect().bottom);
  expect(await bottomOf(button(pending, "Deny"))).toBeLessThan(await bottomOf(pending));
  await button(pending, "Deny").tap();
  await reaches(page, "Refused");
  await sees(region(page, "Output"));
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(PHONE.width);

  const events = (as) => api.call("GET", `/v1${link}/events`, undefined, { as });
  expect((await events("ops")).text).toContain('"input":{"text"');
  expect((await events("bob")).text).not.toContain('"input"');
  await sees((await open(link, { as: "alice" })).getByText("Not found"));
});

test("a failed run leads to its step, with its attempts, and to its child", async () => {
  await api.define("child", chain({ check: { kind: "fail", message: "out of stock" } }));
  const call = { kind: "workflow", name: "child", retry: { max: 1, backoff: "10ms" } };
  const page = await open(await begin("parent", chain({ call })));
  await reaches(page, "Failed");
  await expect.poll(() => region(page, "Child runs").getByRole("link").count()).toBe(2);
  await button(page, "Show the step").click();
  const step = region(page, "Step call");
  await sees(step.getByRole("alert").getByText("out of stock"));
  await sees(region(step, "Earlier attempts").getByText("Attempt 1"));
  await step.getByRole("link").click();
  await sees(button(page, "check, fail, failed"));
});

test("an element whose error was let pass is told from those that went well", async () => {
  const check = { kind: "assert", condition: "item != 1", on_error: "continue" };
  const link = await begin("lenient", chain({ each: each({ check }) }), { list: numbers(3) });
  const instances = region(await open(`${link}?step=each.check`), "Instances");
  await sees(instances.getByRole("button", { name: "each[2].check" }));
  await instances.getByLabel("Step status").selectOption("Done with an error (1)");
  await expect.poll(() => instances.locator("code").allTextContents()).toEqual(["each[1].check"]);
});

test("a failed run is retried on its mended workflow, and its approval is kept", async () => {
  const checking = (condition) => chain({ ask, check: { kind: "assert", condition } });
  const page = await open(await begin("mended", checking("inputs.n > 1"), { n: 1 }));
  await button(page, "Approve").click();
  await reaches(page, "Failed");
  await api.define("mended", checking("inputs.n > 0"));
  await button(page, "Retry").click();
  await page.getByLabel("Use the latest version").check();
  await button(page, "Retry run").click();
  await reaches(page, "Completed");
  await sees(button(page, "ask, approval, done").getByText("kept"));
  await page.goBack();
  await sees(page.getByText("This run was retried as"));
  await seesNo(button(page, "Retry"));
});

test("a run is paused, resumed, given a breakpoint and cancelled", async () => {
  const link = await begin("held", chain({ ask, next: { kind: "noop" } }));
  const page = await open(link);
  await button(page, "Pause").click();
  await sees(page.getByText("Paused by ops"));
  await button(page, "Resume").click();
  await reaches(page, "Suspended");

  await button(page, "next, noop, pending").click();
  await button(page, "Pause before this step").click();
  await sees(page.getByText("This run will pause before"));
  await button(page, "Approve").click();
  await sees(page.getByText("Paused before next"));

  await button(page, "Cancel").click();
  await page.getByLabel("Reason").fill("wrong order");
  await button(page, "Cancel run").click();
  await reaches(page, "Cancelled");
  expect((await api.ok("GET", `/v1${link}`)).error).toContain("wrong order");
});

test("the list pages, and its filters are kept in the address", async () => {
  const check = { kind: "assert", condition: "inputs.n != 7" };
  await api.define("many", chain({ check }, undefined, { key: "k{{ inputs.n }}" }));
  await Promise.all(numbers(53).map((n) => api.run("many", { n })));
  const page = await open("/runs");
  const shows = (count) => expect.poll(() => page.locator("tbody tr").count()).toBe(count);
  await page.getByLabel("Workflow").selectOption("many");
  await shows(50);
  await button(page, "Show more").click();
  await shows(53);
  await page.getByLabel("Status").selectOption("failed");
  await shows(1);
  await page.reload();
  await shows(1);
  await page.getByLabel("Key").fill("k8");
  await sees(page.getByText("No run matches these filters"));
  await page.getByLabel("Key").fill("k7");
  await page.getByRole("link", { name: "many" }).click();
  await reaches(page, "Failed");
});

test("a run of 10,000 elements draws only what is in view, and its one failure can be found", async () => {
  const body = { check: { kind: "assert", condition: "item != 9876" } };
  const workflow = chain({ each: { ...each(body), on_error: "continue" } }, undefined, { limits: { steps: 20_000 } });
  const page = await open(await begin("wide", workflow, { list: numbers(10_000) }));
  await reaches(page, "Completed");
  await page.getByText("1 failed, 9,999 done").click();
  await region(page, "Instances").getByLabel("Step status").selectOption("failed");
  await region(page, "Instances").getByRole("button", { name: "each[9876].check" }).click();
  await sees(region(page, "Step each[9876].check").getByRole("alert"));
  await tab(page, "Timeline").click();
  await sees(page.getByRole("button", { name: "each[3].check" }));
  expect(await page.locator("main *").count()).toBeLessThan(1500);
});

test("a graph of 512 steps opens at the step that waits, and is one stop for the keyboard", async () => {
  const steps = Object.fromEntries(numbers(510).map((at) => [`s${at}`, at === 400 ? ask : { kind: "noop" }]));
  const page = await open(await begin("long", chain(steps)));
  const waiting = button(page, "s400, approval, suspended");
  const isInView = ({ y }) => y > 0 && y < page.viewportSize().height;
  await expect.poll(async () => isInView(await waiting.boundingBox())).toBe(true);
  expect(await page.locator(".step-card").count()).toBe(512);

  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  const hasFocus = (locator) => sees(locator.and(page.locator(":focus")));
  await tab(page, "Graph").focus();
  await press("Tab", "ArrowUp", "Enter", "Tab");
  await hasFocus(button(region(page, "Step s399"), "Close"));
  await press("Escape");
  await hasFocus(button(page, "s399, noop, done"));
  await press("ArrowDown", "Tab");
  await hasFocus(button(page, "Zoom out"));
});

test("a lost connection is shown, and the page goes on by itself with each event once", async () => {
  const link = await begin("outage", chain({ ask }));
  const page = await open(`${link}?view=events`);
  await sees(region(page, "Pending approvals"));
  const other = await open("/approvals");
  await sees(other.getByRole("article"));
  await api.kill();
  await other.getByRole("link", { name: "Workflows", exact: true }).click();
  await sees(other.getByText("Stepwell is not answering"));
  await sees(page.getByText("Connection lost."));
  await reaches(page, "Suspended");
  await api.start();
  await seesNo(page.getByText("Connection lost."));
  const [gate] = await api.gates(link.split("/")[2]);
  await api.answer(gate, { decision: "approve" }, "ops2");
  await sees(page.getByText("Run completed"));
  await reaches(page, "Completed");
  expect(await page.getByText("Asked: Go on?").count()).toBe(1);
  await sees(other.getByRole("link", { name: "outage" }));
}, 120_000);
