/** The rules for a step that opens a path to the outside: who may define one, how it is guarded, and which path. */

import type { Expression } from "../expressions/expression.ts";
import { isTemplated } from "../expressions/placeholders.ts";
import { Template } from "../expressions/template.ts";
import type { WebhookTerms } from "../kinds/starts/webhook.ts";
import { reservationOf, webhookPath } from "../kinds/webhook-fields.ts";
import { isObject, type JsonObject, type Path, valueAt } from "../values/json.ts";
import { check } from "../values/shapes.ts";
import { warnOfLiteral } from "./credentials.ts";
import type { Step } from "./definition.ts";
import { siteFor } from "./fields.ts";
import type { Report } from "./report.ts";

const CREDENTIALS: Path[] = [["hmac", "secret"], ["bearer"], ["header", "equals"]];

export const webhookTermsOf = ({ kind, literals }: Step): WebhookTerms | undefined =>
  kind.name === "webhook" ? (literals as WebhookTerms) : undefined;

/** The path of a wait, if it has one and that is no template. */
export function fixedPathOf({ kind, literals }: Step): string | undefined {
  const written = kind.form === "webhook" && (literals.webhook as { path?: Expression } | undefined)?.path?.source;
  return written && !isTemplated(written) ? written : undefined;
}

export function checkWebhook(step: Step, written: JsonObject, report: Report): void {
  const terms = webhookTermsOf(step);
  if (!terms && step.kind.form !== "webhook") return;
  const at = terms ? [] : ["webhook"];
  const own = valueAt(written, at);
  const { runtime, webhooks } = report.policy;
  if (runtime && !runtime.opensRoutes)
    report.error(
      ["kind"],
      "a definition created at runtime may take webhooks only if agent.document_capabilities lists interface",
    );
  if (!isObject(own)) return;

  for (const path of CREDENTIALS.map((inner) => [...at, "auth", ...inner])) {
    const credential = valueAt(written, path);
    if (typeof credential !== "string") continue;
    warnOfLiteral(written, path, report);
    const { onSecret } = siteFor([], report.within(path));
    new Template(credential, { onSecret, onError() {}, placementAt: () => "secrets" });
  }
  if (webhooks?.needsAuth && "path" in own && !("auth" in own))
    report.error(
      [...at, "path"],
      "webhooks are received off loopback, so this path needs auth or webhooks.default_auth; auth: {none: true} opens it to all",
    );

  const fixed = fixedPathOf(step);
  const { value = terms?.path, findings } =
    fixed === undefined ? {} : check(webhookPath, fixed, "", [...at, "path"], written);
  report.add(findings);
  const reservation = value && reservationOf(value, webhooks?.besideApi ?? false, terms?.methods);
  if (reservation) report.error([...at, "path"], reservation);
}
