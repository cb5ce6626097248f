/**
 * Callers for whom the company's provider vouches: in a browser, or with a JWT. Nothing is stored. A sign-in under way
 * and a session are passes that the client's secret signs, so any gateway can take them.
 */
import type { ClaimMapping } from "../../protocol/claims.ts";
import type { Principal } from "../../protocol/principals.ts";
import { sha256 } from "../../values/text.ts";
import { Refusal } from "../refusal.ts";
import { principalOfClaims } from "./claims.ts";
import { type Purpose, passOf, readPass } from "./passes.ts";
import type { Checks, Provider, ProviderSettings } from "./provider.ts";

export const ATTEMPT_MS = 600_000;
const REDISCOVER_AFTER_MS = 1000;
/** A browser drops a cookie of more than 4,096 bytes, and says nothing. */
const MAX_SESSION_LENGTH = 4000;
const JWT = /^eyJ[\w-]{10,}\.[\w-]{20,}\.[\w-]*$/;

export type OidcSettings = ProviderSettings & ClaimMapping & { name?: string; session_ttl: number };

/** A sign-in under way. `to` is the page that it ends on. */
export type Attempt = Checks & { to: string };

export class Oidc {
  readonly name: string;
  readonly sessionMs: number;
  readonly #settings: OidcSettings;
  readonly #taken: string[];
  /** It covers all the settings, so no session outlives the rules that gave it its role. */
  readonly #key?: string;
  #provider?: Promise<Provider>;

  constructor(settings: OidcSettings, taken: string[]) {
    this.name = settings.name ?? new URL(settings.issuer).hostname;
    this.sessionMs = settings.session_ttl;
    this.#settings = settings;
    this.#taken = taken;
    this.#key = settings.client_secret && sha256(JSON.stringify(settings));
  }

  get takesBrowsers(): boolean {
    return this.#key !== undefined;
  }

  takes(token: string): boolean {
    return this.#settings.audience.length > 0 && JWT.test(token);
  }

  async principalOfJwt(jwt: string): Promise<Principal> {
    return principalOfClaims(await (await this.#discover()).claimsOfJwt(jwt), this.#settings, this.#taken);
  }

  /** The browser goes to `url`, and keeps `pass` until it is back. */
  async begin(redirectUri: string, to: string, afresh: boolean): Promise<{ url: string; pass: string }> {
    const { url, checks } = await (await this.#discover()).begin(redirectUri, afresh);
    return { url, pass: this.#sign("oidc-attempt", { ...checks, to }, ATTEMPT_MS) };
  }

  attemptOf(pass: string, now = Date.now()): Attempt | undefined {
    return this.#read("oidc-attempt", pass, now);
  }

  /** Gives the session. `url` is the one that the provider sent the browser to. */
  async finish(attempt: Attempt, url: URL): Promise<string> {
    const claims = await (await this.#discover()).claimsOfReturn(url, attempt);
    const principal = principalOfClaims(claims, this.#settings, this.#taken);
    const session = this.#sign("oidc-session", principal, this.sessionMs);
    if (session.length <= MAX_SESSION_LENGTH) return session;
    throw new Refusal("forbidden", `the labels and grants of ${JSON.stringify(principal.id)} do not fit in a cookie`);
  }

  principalOfSession(session: string, now = Date.now()): Principal | undefined {
    return this.#read("oidc-session", session, now);
  }

  #sign(purpose: Purpose, value: object, forMs: number): string {
    return passOf(purpose, JSON.stringify(value), this.#key as string, Date.now() + forMs);
  }

  #read<Value>(purpose: Purpose, pass: string, now: number): Value | undefined {
    const text = readPass(purpose, pass, () => this.#key, now);
    return text && JSON.parse(text);
  }

  #discover(): Promise<Provider> {
    if (!this.#provider) {
      this.#provider = import("./provider.ts").then(({ Provider }) => Provider.discover(this.#settings));
      this.#provider.catch(() => setTimeout(() => (this.#provider = undefined), REDISCOVER_AFTER_MS).unref());
    }
    return this.#provider;
  }
}
