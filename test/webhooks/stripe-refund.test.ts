/** examples/stripe-refund, on a real server, with a real mail server and a stand-in for Stripe's API. */
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import Stripe from "stripe";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { Remote } from "../support/remote.ts";
import { Smtp } from "../support/smtp.ts";
import { serve, tokenOf } from "../support/stepwell.ts";

const FOLDER = resolve("examples/stripe-refund");
const STRIPE_WEBHOOK_SECRET = "whsec_made-up-for-this-test";
const STRIPE_API_KEY = "made-up-api-key";

test("two people in finance approve a refund from the mailed link, and a redelivery repeats nothing", async () => {
  const [smtp, stripe] = await Promise.all([Smtp.start(), Remote.start()]);
  stripe.on("/v1/refunds", (response) => response.end('{"id": "re_1"}'));
  const config = parse(readFileSync(`${FOLDER}/stepwell.yaml`, "utf8"));
  const tokens = Object.fromEntries(config.principals.map(({ id }) => [`${id.toUpperCase()}_TOKEN`, tokenOf(id)]));
  const served = await serve(
    {
      ...config,
      workflows: config.workflows.map(({ file }) => ({ file: resolve(FOLDER, file) })),
      vars: { ...config.vars, stripe_api: stripe.url, stripe_api_is_private: true },
    },
    { env: { ...smtp.env, ...tokens, STRIPE_WEBHOOK_SECRET, STRIPE_API_KEY } },
  );
  onTestFinished(() => Promise.all([served.dispose(), smtp.close(), stripe.close()]));

  function deliver(type = "radar.early_fraud_warning.created", secret = STRIPE_WEBHOOK_SECRET) {
    const object = { charge: "ch_1", fraud_type: "made_with_stolen_card", actionable: true };
    const payload = JSON.stringify({ id: "evt_1", type, data: { object } }, null, 2);
    const headers = { "stripe-signature": Stripe.webhooks.generateTestHeaderString({ payload, secret }) };
    return served.call("POST", "/hooks/stripe", payload, { as: null, headers });
  }
  expect((await deliver(undefined, "whsec_another")).status).toBe(401);
  expect((await deliver("charge.succeeded")).json.status).toBe("filtered");
  const { run_id } = (await deliver()).json;
  const duplicate = { status: "duplicate", run_id };
  expect((await deliver()).json).toEqual(duplicate);

  const mail = await smtp.received("finance@example.com");
  expect(mail.subject).toContain("Refund charge ch_1");
  const [link, id] = /\S+\/approvals\/(\S+)/.exec(mail.text);
  expect(link).toBe(`${served.url}/approvals/${id}`);
  for (const method of ["GET", "HEAD"]) await (await fetch(link, { method })).arrayBuffer();
  const approve = async (who) => (await served.answer({ id }, { decision: "approve" }, who)).status;
  expect([await approve("ops"), await approve("ada"), await approve("ada")]).toEqual([403, 200, 409]);
  expect(stripe.calls).toEqual([]);
  expect(await approve("grace")).toBe(200);

  expect((await served.ended(run_id)).output).toEqual({ refund: "re_1", approved_by: ["ada", "grace"] });
  expect((await deliver()).json).toEqual(duplicate);
  expect(await served.runsOf("stripe-refund")).toHaveLength(1);
  expect(smtp.mails).toHaveLength(1);
  const headers = { authorization: `Bearer ${STRIPE_API_KEY}` };
  expect(stripe.calls).toMatchObject([{ raw: "charge=ch_1&reason=fraudulent", headers, key: expect.any(String) }]);
});
