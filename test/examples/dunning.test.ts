/** The example's own configuration, with its payment provider, its mail server and its patience replaced. */
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { afterAll, test } from "vitest";
import { parse } from "yaml";
import { Remote } from "../support/remote.ts";
import { Smtp } from "../support/smtp.ts";
import { serve, tokenOf, until } from "../support/stepwell.ts";

const [smtp, provider] = await Promise.all([Smtp.start(), Remote.start()]);
provider.on("/payment-links", (response) =>
  response.writeHead(201, { "content-type": "application/json" }).end('{"url": "https://pay.example.com/x"}'),
);

const config = parse(readFileSync("examples/dunning/stepwell.yaml", "utf8"));
const api = await serve(
  {
    ...config,
    workflows: config.workflows.map((entry) => ({ ...entry, file: resolve("examples/dunning", entry.file) })),
    vars: { ...config.vars, payments_url: provider.url, payments_are_private: true, patience: "100ms" },
  },
  { env: { ...smtp.env, BILLING_TOKEN: tokenOf("billing"), FINANCE_TOKEN: tokenOf("finance") } },
);
afterAll(() => Promise.all([api.dispose(), smtp.close(), provider.close()]));

/** Starts a run, and gives it once finance has been mailed. */
async function chased(invoice: string) {
  const email = `${invoice}@example.com`;
  const { id } = await api.begin("dunning", { invoice, email, amount: 900 }, { as: "billing" });
  const asking = await until("the mail to finance", () =>
    smtp.mailsTo("finance@example.com").find(({ text }) => text.includes(`invoice ${invoice}?`)),
  );
  const [gate] = (await api.ok("GET", `/v1/approvals?run=${id}`, undefined, { as: "finance" })).approvals;
  const { callback } = provider.calls.map(({ raw }) => JSON.parse(raw)).find((body) => body.invoice === invoice);
  return {
    asking,
    gate,
    pay: (body) =>
      fetch(callback, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) }),
    subjects: () => smtp.mailsTo(email).map(({ subject }) => subject),
    output: async () => (await api.ok("GET", `/v1/runs/${id}?wait=40s`, undefined, { as: "billing" })).output,
  };
}

test.concurrent.for([
  ["approve", "written off"],
  ["deny", "to collections"],
])("after three reminders, finance can %s the write-off", async ([decision, outcome], { expect }) => {
  const { asking, gate, pay, subjects, output } = await chased(decision);
  expect(subjects()).toEqual(
    ["Reminder", "Second reminder", "Final notice"].map((tone) => `${tone}: invoice ${decision}`),
  );
  expect(smtp.mailsTo(`${decision}@example.com`)[0].text).toContain("https://pay.example.com/x");
  expect(asking.text).toContain(gate.id);
  expect((await api.answer(gate, { decision }, "billing")).status).toBe(403);
  await api.answer(gate, { decision }, "finance");
  expect(await output()).toEqual({ outcome, by: "finance" });
  expect((await pay({ reference: "late" })).status).toBe(404);
});

test.concurrent("a payment closes the sign-off, and the customer is thanked", async ({ expect }) => {
  const { gate, pay, subjects, output } = await chased("paying");
  expect((await pay({})).status).toBe(422);
  expect((await pay({ reference: "P-1" })).ok).toBe(true);
  expect(await output()).toEqual({ outcome: "paid", reference: "P-1" });
  expect(subjects().slice(3)).toEqual(["Invoice paying is paid"]);
  expect((await api.answer(gate, { decision: "approve" }, "finance")).status).toBe(409);
});
