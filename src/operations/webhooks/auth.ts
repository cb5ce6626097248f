/** Checks who sent a request, and takes its credentials out. */

import type { WebhookAuth } from "../../kinds/webhook-fields.ts";
import { CREDENTIAL_HEADER } from "../../language/credentials.ts";
import { Secrets } from "../../outbound/secrets.ts";
import type { WebhookRequest } from "../../protocol/webhooks.ts";
import { areEqual } from "../../values/constant-time.ts";
import { type Json, mapValues } from "../../values/json.ts";
import type { Deployment } from "../deployment.ts";
import { Refusal } from "../refusal.ts";
import { type Arrival, readRequest } from "./requests.ts";
import { signingOf } from "./signatures.ts";

const REPLAY_WINDOW_MS = 5 * 60_000;

function faultInSignature(hmac: NonNullable<WebhookAuth["hmac"]>, { headers, bytes }: Arrival, secrets: Secrets) {
  const { header, read, sign } = signingOf(hmac);
  const { offered, timestamp } = read(headers);
  if (!offered.length) return `the request needs a signature in its ${header} header`;
  const right = sign(secrets.reveal(hmac.secret), bytes, timestamp, headers);
  if (!offered.some((signature) => right.some((spelling) => areEqual(signature, spelling))))
    return "the signature does not match";
  const isFresh = timestamp === undefined || Math.abs(Date.now() - Number(timestamp) * 1000) <= REPLAY_WINDOW_MS;
  return isFresh ? undefined : "the signature's timestamp is more than five minutes from now";
}

function faultIn({ hmac, bearer, header }: WebhookAuth, arrival: Arrival, secrets: Secrets): string | undefined {
  const { headers } = arrival;
  if (hmac) return faultInSignature(hmac, arrival, secrets);
  if (bearer && !areEqual(/^Bearer +(.*)/i.exec(headers.authorization ?? "")?.[1] ?? "", secrets.reveal(bearer)))
    return "the request needs the right token: Authorization: Bearer <token>";
  if (header && !areEqual(headers[header.name.toLowerCase()] ?? "", secrets.reveal(header.equals)))
    return `the request needs the right ${header.name} header`;
}

/** A definition that was stored under a laxer configuration does not open a path that this one would refuse. */
export function authForPath({ webhooks, policy }: Deployment, own: WebhookAuth | undefined): WebhookAuth {
  if (own || !policy.webhooks?.needsAuth) return own ?? webhooks.defaultAuth ?? { none: true };
  throw new Refusal("unauthenticated", "this path has no auth, and webhooks are received off loopback");
}

/** The request as a workflow may see it. Nothing is parsed before the sender is known. */
export async function admit({ webhooks }: Deployment, auth: WebhookAuth, arrival: Arrival): Promise<WebhookRequest> {
  const secrets = new Secrets(webhooks.directory);
  const fault = faultIn(auth, arrival, secrets);
  if (fault) throw new Refusal("unauthenticated", fault);
  const own = auth.hmac ? signingOf(auth.hmac).header : auth.header?.name.toLowerCase();
  const isCredential = (name: string): boolean =>
    name === own || CREDENTIAL_HEADER.test(name) || /signature/.test(name);
  const headers = Object.fromEntries(Object.entries(arrival.headers).filter(([name]) => !isCredential(name)));
  const request = { ...(await readRequest(arrival)), headers };
  return mapValues<Json, Json>(request, (part) => secrets.mask(part)) as WebhookRequest;
}
