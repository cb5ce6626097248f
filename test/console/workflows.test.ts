import { expect } from "vitest";
import { button, sees, seesNo, test, useConsole } from "../support/browser.ts";
import { chain } from "../support/stepwell.ts";

const schema = {
  type: "object",
  required: ["order", "amount"],
  properties: { order: { type: "string" }, amount: { type: "number", maximum: 1000 } },
};
const refund = { name: "refund", ...chain({}, "{{ inputs }}", { description: "Pays back", inputs: { schema } }) };
const { api, open } = await useConsole({ workflows: [refund] });

async function started(page) {
  await page.waitForURL("/runs/*");
  return api.ended(page.url().split("/").at(-1));
}

test("the run form is made from the input schema, and a misfit starts nothing and loses nothing", async () => {
  const page = await open("/workflows", { as: "bob" });
  await page.getByLabel("Search workflows").fill("pays BACK");
  await button(page, "Run refund").click();
  await page.getByLabel("order").fill("A1");
  await page.getByLabel("amount").fill("5000");
  await button(page, "Start run").click();
  await sees(page.getByRole("alert").getByText("amount"));
  expect(await api.runsOf("refund")).toEqual([]);
  await page.getByLabel("amount").fill("12.5");
  await button(page, "Start run").click();
  expect(await started(page)).toMatchObject({ principal: "bob", output: { order: "A1", amount: 12.5 } });
});

test("raw JSON and the form edit the same inputs, and a run that has ended is run again with its own", async () => {
  const page = await open("/workflows/refund");
  await button(page, "Run").click();
  await page.getByLabel("order").fill("B2");
  await page.getByRole("tab", { name: "JSON" }).click();
  const json = page.getByLabel("Inputs as JSON");
  expect(JSON.parse(await json.inputValue())).toEqual({ order: "B2" });
  await json.fill('{"order": "B2", "amount": 3, "more": [true]}');
  await button(page, "Start run").click();
  const first = await started(page);
  expect(first.output).toEqual({ order: "B2", amount: 3, more: [true] });

  await button(page, "Run again").click();
  await button(page, "Start run").click();
  await page.waitForURL((url) => !url.pathname.endsWith(first.id));
  expect((await started(page)).output).toEqual(first.output);
});

test("steps stand in the order in which they are written, and a source in JSON is shown as YAML", async () => {
  const end = { kind: "finish", depends_on: ["first", "second"] };
  await api.define("pair", { steps: { first: { kind: "manual" }, second: { kind: "schedule", every: "300d" }, end } });
  const page = await open("/workflows/pair");
  const leftOf = async (name) => (await button(page, name).boundingBox()).x;
  expect(await leftOf("first, manual")).toBeLessThan(await leftOf("second, schedule"));
  await Promise.all([page.waitForResponse("**/pair/text"), page.getByRole("tab", { name: "Source" }).click()]);
  await expect.poll(() => page.locator(".stage pre").textContent()).toMatch(/^steps:\n {2}first:\n/);
});

test("a workflow shows its graph, its source and its triggers, and is disarmed, armed and deleted", async () => {
  await api.define(
    "nightly",
    `# Once a year is enough.
    steps:
      night: {kind: schedule, cron: "0 3 1 1 *"}
      hook: {kind: webhook, path: /hooks/nightly, auth: {bearer: "{{secret:CANARY}}"}}
      done: {kind: finish, depends_on: [night, hook]}`,
  );
  const page = await open("/workflows/nightly");
  const triggers = page.getByRole("region", { name: "Triggers" });
  await sees(triggers.getByText("Fires next"));
  await sees(triggers.getByText(`${api.url}/hooks/nightly`));

  await button(page, "Disarm").click();
  await seesNo(triggers.getByText("Fires next"));
  expect((await api.ok("GET", "/v1/workflows/nightly")).armed).toBe(false);
  await button(page, "Arm").click();
  await sees(triggers.getByText("Fires next"));

  await button(page, "night, schedule").click();
  await sees(page.getByRole("region", { name: "Step night" }).getByText("0 3 1 1 *"));
  await page.getByRole("tab", { name: "Source" }).click();
  await sees(page.getByText("# Once a year is enough."));

  await button(page, "Delete").click();
  await button(page, "Delete workflow").click();
  await sees(page.getByText("Deleted nightly."));
  expect((await api.call("GET", "/v1/workflows/nightly")).status).toBe(404);
});
