/** A pass is a text that is signed for one purpose and until one time. Its bearer can read it, and cannot alter it. */
import { createHmac } from "node:crypto";
import { areEqual } from "../../values/constant-time.ts";

export type Purpose = "session" | "link" | "oidc-session" | "oidc-attempt";

export function passOf(purpose: Purpose, text: string, key: string, expiresAt: number): string {
  const claim = `${Buffer.from(text).toString("base64url")}.${expiresAt.toString(36)}`;
  const signature = createHmac("sha256", key).update(`stepwell ${purpose} ${claim}`).digest().subarray(0, 18);
  return `${claim}.${signature.toString("base64url")}`;
}

/** Its text, if it holds. */
export function readPass(
  purpose: Purpose,
  pass: string,
  keyOf: (text: string) => string | undefined,
  now: number,
): string | undefined {
  const [encoded = "", expiry = ""] = pass.split(".");
  const text = Buffer.from(encoded, "base64url").toString();
  const key = keyOf(text);
  const expiresAt = Number.parseInt(expiry, 36);
  return key && expiresAt > now && areEqual(pass, passOf(purpose, text, key, expiresAt)) ? text : undefined;
}
