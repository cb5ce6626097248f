/** Every exchange with the OpenID Connect provider. This module, and so its two libraries, load at the first one. */
import { createRemoteJWKSet, errors, type JWTVerifyGetKey, jwtVerify } from "jose";
import * as client from "openid-client";
import type { JsonObject } from "../../values/json.ts";
import { messageOf, shorten } from "../../values/text.ts";
import { Refusal } from "../refusal.ts";

const ANSWER_WITHIN_S = 10;
const CLOCK_TOLERANCE_S = 30;

export interface ProviderSettings {
  issuer: string;
  client_id?: string;
  client_secret?: string;
  client_auth: "post" | "basic";
  scopes: string[];
  audience: string[];
}

/** What ties the provider's answer to the browser that asked for it. */
export type Checks = { state: string; nonce: string; verifier: string };

/** In words that hold no token: the libraries' errors carry whole replies. */
function reasonOf(error: unknown): string {
  const { error: code, error_description: description, cause } = error as Record<string, unknown>;
  const parts = [messageOf(error), code, description, cause instanceof Error && cause.message];
  return shorten([...new Set(parts.filter((part) => typeof part === "string"))].join(": "), 400);
}

const unreachable = (error: unknown): Refusal =>
  new Refusal("unavailable", `the sign-in provider gave no usable answer: ${reasonOf(error)}`);

export class Provider {
  private constructor(
    private readonly settings: ProviderSettings,
    private readonly found: client.Configuration,
    private readonly keys: JWTVerifyGetKey,
  ) {}

  static async discover(settings: ProviderSettings): Promise<Provider> {
    const { client_id = "none", client_secret, client_auth } = settings;
    const issuer = new URL(settings.issuer);
    const auth = client_secret && (client_auth === "basic" ? client.ClientSecretBasic : client.ClientSecretPost);
    try {
      const found = await client.discovery(issuer, client_id, undefined, auth ? auth(client_secret) : undefined, {
        timeout: ANSWER_WITHIN_S,
        execute: issuer.protocol === "http:" ? [client.allowInsecureRequests] : [],
      });
      const keys = URL.parse(found.serverMetadata().jwks_uri ?? "");
      if (!keys || !["https:", issuer.protocol].includes(keys.protocol)) throw new Error("it has no https jwks_uri");
      return new Provider(settings, found, createRemoteJWKSet(keys));
    } catch (error) {
      throw unreachable(error);
    }
  }

  /** Where to send the browser. With `afresh`, the provider asks again who it is. */
  async begin(redirectUri: string, afresh: boolean): Promise<{ url: string; checks: Checks }> {
    const [state, nonce, verifier] = [client.randomState(), client.randomNonce(), client.randomPKCECodeVerifier()];
    const url = client.buildAuthorizationUrl(this.found, {
      redirect_uri: redirectUri,
      scope: [...new Set(["openid", ...this.settings.scopes])].join(" "),
      state,
      nonce,
      code_challenge: await client.calculatePKCECodeChallenge(verifier),
      code_challenge_method: "S256",
      ...(afresh && { prompt: "login" }),
    });
    return { url: url.href, checks: { state, nonce, verifier } };
  }

  /** The claims of whoever came back at this URL. The provider's tokens are kept nowhere. */
  async claimsOfReturn(url: URL, { state, nonce, verifier }: Checks): Promise<JsonObject> {
    try {
      const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier };
      const tokens = await client.authorizationCodeGrant(this.found, url, checks);
      const claims = tokens.claims() as client.IDToken;
      // Many providers leave the email and the groups out of the ID token.
      const { userinfo_endpoint } = this.found.serverMetadata();
      const more = userinfo_endpoint ? await client.fetchUserInfo(this.found, tokens.access_token, claims.sub) : {};
      return { ...more, ...claims } as JsonObject;
    } catch (error) {
      const isSilence = error instanceof TypeError || (error as client.ClientError).code === "OAUTH_TIMEOUT";
      throw isSilence ? unreachable(error) : new Refusal("unauthenticated", reasonOf(error));
    }
  }

  /** Only a public key of the provider verifies one, so neither `none` nor a shared secret does. */
  async claimsOfJwt(jwt: string): Promise<JsonObject> {
    try {
      const { payload } = await jwtVerify(jwt, this.#keyOf, {
        issuer: this.found.serverMetadata().issuer,
        audience: this.settings.audience,
        requiredClaims: ["exp"],
        clockTolerance: CLOCK_TOLERANCE_S,
      });
      return payload as JsonObject;
    } catch (error) {
      if (error instanceof Refusal) throw error;
      const why = error instanceof errors.JWTExpired ? "has expired" : `is not valid: ${reasonOf(error)}`;
      throw new Refusal("unauthenticated", `the token ${why}`);
    }
  }

  /** Keys that cannot be fetched are an outage, and no fault of the token. */
  readonly #keyOf: JWTVerifyGetKey = async (header, token) => {
    try {
      return await this.keys(header, token);
    } catch (error) {
      const ofToken = [errors.JWKSNoMatchingKey, errors.JWKSMultipleMatchingKeys, errors.JOSENotSupported];
      throw ofToken.some((type) => error instanceof type) ? error : unreachable(error);
    }
  };
}
