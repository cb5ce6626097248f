import { expect } from "vitest";
import { button, PHONE, sees, seesNo, test, useConsole } from "../support/browser.ts";
import { chain, tokenOf } from "../support/stepwell.ts";

const { api, open } = await useConsole();

let count = 0;
/** Starts a run that waits at this gate. */
async function ask(gate, inputs = {}) {
  const name = `asks-${++count}`;
  await api.define(name, chain({ gate: { kind: "approval", ...gate } }, "{{ steps.gate.output }}"));
  const run = await api.begin(name, inputs);
  const [{ id }] = await api.gates(run.id);
  return { run: run.id, id, link: `/approvals/${id}` };
}

test("on a phone, a mailed link survives sign-in, and its gate is approved with a comment", async () => {
  const { run, link } = await ask({
    question: "Refund 900?",
    details: { order: "A1" },
    to: { ids: "bob" },
    timeout: "2d",
  });
  const page = await open(link, { as: null, viewport: PHONE, hasTouch: true });
  await page.getByLabel("Token").fill("wrong");
  await button(page, "Sign in").tap();
  await sees(page.getByRole("alert").getByText("The token is not valid."));
  await page.getByLabel("Token").fill(` Bearer ${tokenOf("bob")} `);
  await button(page, "Sign in").tap();

  const gate = page.getByRole("article", { name: "Refund 900?" });
  await sees(gate.getByText("Closes in 2 days"));
  await sees(gate.getByText("A1", { exact: true }));
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(PHONE.width);
  expect(await page.evaluate("document.cookie + JSON.stringify([localStorage, sessionStorage])")).toBe("[{},{}]");
  await gate.getByLabel("Comment").fill("Checked with the bank");
  await button(gate, "Approve").tap();
  await sees(page.getByRole("heading", { name: "Approved" }));
  await sees(page.getByRole("list", { name: "Votes" }).getByText("bob approved"));
  expect((await api.ended(run)).output).toMatchObject({ approved: true, by: "bob", comment: "Checked with the bank" });

  await button(page, "Sign out").tap();
  await sees(page.getByLabel("Token"));
  await page.reload();
  await sees(page.getByLabel("Token"));
});

test("the inbox shows the votes so far, takes a denial, and shows a payload's markup as text", async () => {
  const markup = '<img src=x onerror="alert(1)"><b>bold</b>';
  const { run, id } = await ask(
    { question: "Ship {{ inputs.x }}?", details: "{{ inputs }}", required: 2 },
    { x: markup, sum: "\u202e900" },
  );
  await api.answer({ id }, { decision: "approve", comment: "Fine by me" }, "ops2");
  const page = await open("/approvals");
  const gate = page.getByRole("article", { name: `Ship ${markup}?` });
  await sees(gate.getByText("1 of 2 approvals"));
  await sees(gate.getByText("Fine by me"));
  await sees(gate.getByText("\\u202e900"));
  expect(await gate.locator("img, b").count()).toBe(0);
  await button(gate, "Deny").click();
  await sees(page.getByText("Nothing is waiting for you"));
  expect(await api.ended(run)).toMatchObject({ status: "refused", error: expect.stringContaining("denied by ops") });
});

test("a human gate is answered in a form made from its schema, and a misfit leaves it open", async () => {
  const schema = {
    type: "object",
    required: ["size", "count", "gift"],
    properties: {
      size: { enum: ["small", "large"] },
      count: { type: "integer", maximum: 5, title: "How many" },
      gift: { type: "boolean" },
      tags: { type: "array", items: { $ref: "#/$defs/tag" } },
      note: { type: "string" },
    },
    $defs: { tag: { type: "string" } },
  };
  const { run, link } = await ask({ kind: "human", question: "Which box?", schema });
  const page = await open(link);
  await page.getByLabel("size").selectOption("large");
  await page.getByLabel("How many").fill("9");
  await button(page, "Add to tags").click();
  await page.getByRole("textbox", { name: "tags 1" }).fill("fragile");
  await button(page, "Send answer").click();
  await sees(page.getByRole("alert").getByText("count"));
  await page.getByLabel("How many").fill("3");
  await button(page, "Send answer").click();
  await sees(page.getByRole("heading", { name: "Answered" }));
  expect((await api.ended(run)).output).toEqual({ size: "large", count: 3, gift: false, tags: ["fragile"] });
});

test("a gate offers no buttons to those who may not answer, and says so when it is withdrawn", async () => {
  const { run, link } = await ask({ question: "Pay?", allow_initiator: false });
  await sees((await open(link, { as: "bob" })).getByText("There is nothing to answer here"));
  const page = await open(link);
  await sees(page.getByText("This is for someone else to answer."));
  await seesNo(button(page, "Approve"));
  await api.ok("POST", `/v1/runs/${run}/cancel`);
  await page.reload();
  await sees(page.getByRole("heading", { name: "Withdrawn" }));
});
