/** What every operation works with. It holds caches and configuration, and nothing that a restart would miss. */
import type { WebhookAuth } from "../kinds/webhook-fields.ts";
import type { Policy } from "../language/report.ts";
import type { OutboundSettings } from "../outbound/perform.ts";
import { CATALOG_KEY, type Catalog } from "../protocol/catalog.ts";
import type { Principal } from "../protocol/principals.ts";
import type { RunView } from "../protocol/runs.ts";
import type { PublicUrls } from "../protocol/webhooks.ts";
import type { RestateClient } from "../restate/client.ts";
import { OpenGates } from "../restate/open-gates.ts";
import { Store } from "../restate/store.ts";
import { Telemetry } from "../telemetry/telemetry.ts";
import { sha256 } from "../values/text.ts";
import { Failures } from "./identity/failures.ts";
import { Oidc, type OidcSettings } from "./identity/oidc.ts";
import { Sessions } from "./identity/sessions.ts";
import { Refusal } from "./refusal.ts";

/** How long a change through another gateway may go unseen here. */
export const CATALOG_CACHE_MS = 1000;
const READY_WITHIN_MS = 2000;
/** Nobody guesses a random token of this length, so its holder need not suffer for a neighbour who tries. */
const UNGUESSABLE_LENGTH = 32;

export interface Access {
  principals: (Principal & { token: string })[];
  oidc?: OidcSettings;
  gateway?: { url?: string; trusted_proxies: string[] };
  /** For definitions that come through the API. */
  policy: Policy;
  /** `directory` is where a relative `secret-file` starts. */
  webhooks: { directory: string; defaultAuth?: WebhookAuth };
  /** Without a `url`, a card names the host that it was fetched from. */
  a2a?: { url?: string; introspection: { enabled: boolean }; push: { allow_private: boolean } };
}

export class Deployment {
  readonly store: Store;
  readonly openGates = new OpenGates();
  /** For each run that is taking a decision from this process: the run, if that ends it. */
  readonly deciding = new Map<string, Promise<RunView | null>>();
  /** False while the process starts, and again once it stops. */
  isOpen = false;
  /** Where this process listens. */
  listeners: Partial<PublicUrls> = {};
  policy: Policy = {};
  webhooks: Access["webhooks"] = { directory: "." };
  a2a: NonNullable<Access["a2a"]> = { introspection: { enabled: true }, push: { allow_private: false } };
  outbound: OutboundSettings = { directory: "." };
  sessions = new Sessions([]);
  oidc?: Oidc;
  gateway: NonNullable<Access["gateway"]> = { trusted_proxies: [] };
  readonly #failures = new Failures();
  #principals = new Map<string, Principal>();
  #catalog?: { readAt: number; reading: Promise<Catalog> };

  constructor(
    readonly restate: RestateClient,
    readonly telemetry = new Telemetry(),
  ) {
    this.store = new Store(restate);
  }

  configure({ principals, oidc, gateway = this.gateway, policy, webhooks, a2a = this.a2a }: Access): void {
    this.#principals = new Map(principals.map(({ token, ...principal }) => [sha256(token), principal]));
    this.sessions = new Sessions(principals);
    this.oidc =
      oidc &&
      new Oidc(
        oidc,
        principals.map(({ id }) => id),
      );
    this.gateway = gateway;
    this.policy = policy;
    this.webhooks = webhooks;
    this.a2a = a2a;
  }

  /** By a configured token, or by a JWT of the provider. `address` is where the request came from. */
  async authenticate(token: string | undefined, address: string): Promise<Principal> {
    if (token && this.oidc?.takes(token) && !this.#principals.has(sha256(token)))
      return this.oidc.principalOfJwt(token);
    return this.holderOf(token, address);
  }

  /** Tokens are looked up by their hash, so the time that it takes tells nothing about them. */
  holderOf(token: string | undefined, address: string): Principal {
    if (!token) throw new Refusal("unauthenticated", "send a token: Authorization: Bearer <token>");
    const hash = sha256(token);
    const principal = this.#principals.get(hash);
    if (!principal || token.length < UNGUESSABLE_LENGTH) this.#failures.check(address);
    if (principal) return principal;
    this.#failures.count(address, hash);
    throw new Refusal("unauthenticated", "the token is not valid");
  }

  catalog({ fresh = false } = {}): Promise<Catalog> {
    const now = performance.now();
    if (fresh || !this.#catalog || now - this.#catalog.readAt > CATALOG_CACHE_MS) {
      this.#catalog = { readAt: now, reading: this.#readCatalog() };
      // Or an outage would outlast itself here, while `checkReady` passes.
      this.#catalog.reading.catch(() => this.forgetCatalog());
    }
    return this.#catalog.reading;
  }

  forgetCatalog(): void {
    this.#catalog = undefined;
  }

  /** Restate's own health check passes long before invocations work, so this makes one. */
  async checkReady(): Promise<Catalog> {
    this.checkOpen();
    return this.#readCatalog(READY_WITHIN_MS);
  }

  checkOpen(): void {
    if (!this.isOpen) throw new Refusal("unavailable", "Stepwell is starting or stopping");
  }

  async #readCatalog(timeoutMs?: number): Promise<Catalog> {
    const catalog = await this.restate.call("Catalog", CATALOG_KEY, "read", null, { timeoutMs });
    if (!catalog) throw new Refusal("unavailable", "no configuration has been applied yet");
    return catalog;
  }
}
