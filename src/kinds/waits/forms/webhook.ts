import { z } from "zod";
import { template } from "../../../expressions/fields.ts";
import { asText } from "../../../values/json.ts";
import { check } from "../../../values/shapes.ts";
import { variableName } from "../../fields.ts";
import { done, fail } from "../../kind.ts";
import { reservationOf, webhookAuth, webhookPath } from "../../webhook-fields.ts";
import { defineForm } from "../form.ts";

export const onWebhook = defineForm("webhook", {
  summary: "Waits for one POST to a URL of its own, or to a fixed path",
  output: ["signal", "payload", "from"],
  asks: true,
  literals: {
    webhook: z
      .strictObject({ path: template.optional(), auth: webhookAuth.optional(), emit_url_to: variableName.optional() })
      .nullish(),
  },
  callback: ({ webhook }) => ({
    auth: webhook?.auth,
    variable: webhook?.emit_url_to,
    outputOf: (request) => ({ signal: request.path, payload: request, from: "webhook" }),
  }),
  async begin({ webhook }, { evaluate, run }) {
    if (!webhook?.path) return { type: "callback" };
    const { value: path, findings } = check(webhookPath, asText(await evaluate(webhook.path)), "webhook.path");
    const { gateway, webhooks } = run.settings.urls ?? {};
    const fault = findings ? findings[0]?.message : reservationOf(path, gateway === webhooks);
    return fault ? fail(fault) : { type: "callback", path };
  },
  onHeard: done,
});
