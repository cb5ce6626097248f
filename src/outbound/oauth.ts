/** Access tokens by OAuth's client credentials grant. They live in this process's memory, and nowhere else. */
import { once } from "node:events";
import { LRUCache } from "lru-cache";
import { z } from "zod";
import { tryParseJson } from "../values/json.ts";
import type { SecretParts } from "../values/secret-text.ts";
import { sha256, shorten } from "../values/text.ts";
import { causeOf, FinalError } from "./failures.ts";
import { sendHttp } from "./http.ts";
import type { Secrets } from "./secrets.ts";

const REQUEST_MS = 30_000;
/** A token is renewed this long before it expires, or halfway through a short life. */
const MARGIN_MS = 30_000;

export interface OAuthClient {
  token_url: SecretParts;
  client_id: SecretParts;
  client_secret: SecretParts;
  scope?: string[];
  audience?: string;
  client_auth: "basic" | "body";
}

const grant = z.object({ access_token: z.string().min(1), expires_in: z.coerce.number().positive().catch(Infinity) });
const refusal = z.object({ error: z.string(), error_description: z.string().optional() });

/** `token` is there once it has been granted. Calls that need one meanwhile share the request. */
type Lease = { granting: Promise<string>; token?: string; renewAt: number };

const leases = new LRUCache<string, Lease>({ max: 1000 });

function requestOf(client: OAuthClient, secrets: Secrets) {
  const [id, secret] = [secrets.reveal(client.client_id), secrets.guard(secrets.reveal(client.client_secret))];
  const form = new URLSearchParams({ grant_type: "client_credentials" });
  if (client.scope) form.set("scope", client.scope.join(" "));
  if (client.audience) form.set("audience", client.audience);
  const headers: [string, SecretParts][] = [
    ["Accept", ["application/json"]],
    ["Content-Type", ["application/x-www-form-urlencoded"]],
  ];
  if (client.client_auth === "basic") {
    // RFC 6749, 2.3.1: each is encoded before they are joined.
    const credentials = secrets.guard(btoa([id, secret].map(encodeURIComponent).join(":")));
    headers.push(["Authorization", [`Basic ${credentials}`]]);
  } else {
    form.set("client_id", id);
    form.set("client_secret", secret);
  }
  return { url: secrets.reveal(client.token_url), headers, body: form.toString() };
}

/** The tokens of one client, for one call. Each that it gives is masked from then on. */
export class Tokens {
  readonly #request: ReturnType<typeof requestOf>;
  readonly #key: string;

  constructor(
    client: OAuthClient,
    private readonly allowPrivate: boolean,
    private readonly secrets: Secrets,
  ) {
    this.#request = requestOf(client, secrets);
    this.#key = sha256(JSON.stringify([this.#request, allowPrivate]));
  }

  /** `refused` is one that a server has turned down. If another call has replaced it already, that one serves. */
  async get(signal: AbortSignal, refused?: string): Promise<string> {
    const known = leases.get(this.#key);
    const serves = known && Date.now() < known.renewAt && (refused === undefined || known.token !== refused);
    const { granting } = serves ? known : this.#renew();
    const token = await Promise.race([granting, once(signal, "abort")]);
    signal.throwIfAborted();
    return this.secrets.guard(token as string);
  }

  #renew(): Lease {
    const askedAt = Date.now();
    const granting = this.#ask().then(
      ({ access_token: token, expires_in: seconds }) => {
        Object.assign(lease, { token, renewAt: askedAt + Math.max(seconds * 1000 - MARGIN_MS, seconds * 500) });
        return token;
      },
      (error) => {
        lease.renewAt = 0;
        throw error;
      },
    );
    const lease: Lease = { granting, renewAt: Infinity };
    leases.set(this.#key, lease);
    return lease;
  }

  /** It has a timeout of its own, since it may outlive the call that began it. */
  async #ask(): Promise<z.output<typeof grant>> {
    const { allowPrivate, secrets } = this;
    const call = { type: "http", method: "POST", allowPrivate, ...this.#request } as const;
    const origin = new URL("/", call.url);
    const { status, body } = await sendHttp(call, secrets, AbortSignal.timeout(REQUEST_MS), origin).catch((error) => {
      throw new (error instanceof FinalError ? FinalError : Error)(`no OAuth token: ${causeOf(error)}`);
    });
    const reply = tryParseJson(body);
    const granted = status === 200 && grant.safeParse(reply).data;
    if (granted) return granted;
    // Any other part of the reply could be a token under a name that is not known here.
    const why = Object.values(refusal.safeParse(reply).data ?? {}).join(": ") || "no access_token";
    throw new Error(`no OAuth token: token_url answered ${status}: ${shorten(secrets.mask(why), 200)}`);
  }
}
