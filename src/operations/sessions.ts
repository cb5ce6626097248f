/**
 * Browser sessions, and the link that opens one. Both are passes that a principal's token signs. So nothing is stored,
 * any gateway can check one, none gives the token away, and a new token ends all that the old one signed.
 */
import { createHmac, timingSafeEqual } from "node:crypto";
import { z } from "zod";
import { type Principal, role } from "../protocol/principals.ts";
import { Refusal } from "./refusal.ts";

export const SESSION_MS = 7 * 24 * 3_600_000;
const LINK_MS = 3_600_000;

type Purpose = "session" | "link";
type Holder = Principal & { token: string };

export const sessionRecord = z
  .object({ id: z.string(), role, labels: z.record(z.string(), z.string()), grants: z.array(z.string()) })
  .meta({ id: "Principal" });

function passOf(purpose: Purpose, { id, token }: Holder, expiresAt: number): string {
  const claim = `${Buffer.from(id).toString("base64url")}.${expiresAt.toString(36)}`;
  const signature = createHmac("sha256", token).update(`stepwell ${purpose} ${claim}`).digest().subarray(0, 18);
  return `${claim}.${signature.toString("base64url")}`;
}

export class Sessions {
  readonly #holders: Map<string, Holder>;

  constructor(holders: Holder[]) {
    this.#holders = new Map(holders.map((holder) => [holder.id, holder]));
  }

  open({ id }: Principal, now = Date.now()): string {
    return passOf("session", this.#holders.get(id) as Holder, now + SESSION_MS);
  }

  principalOf(session: string, now = Date.now()): Principal {
    const principal = this.#check("session", session, now);
    if (!principal) throw new Refusal("unauthenticated", "the session has ended; sign in again");
    return principal;
  }

  /** For a link that is printed, and so may end up in a log. It can only open a session, and not for long. */
  linkCodeOf(token: string, now = Date.now()): string {
    const holder = [...this.#holders.values()].find((one) => one.token === token);
    return passOf("link", holder as Holder, now + LINK_MS);
  }

  principalOfLink(code: string, now = Date.now()): Principal | undefined {
    return this.#check("link", code, now);
  }

  #check(purpose: Purpose, pass: string, now: number): Principal | undefined {
    const [name = "", expiry = ""] = pass.split(".");
    const holder = this.#holders.get(Buffer.from(name, "base64url").toString());
    const expiresAt = Number.parseInt(expiry, 36);
    if (!holder || !(expiresAt > now)) return undefined;
    const [given, due] = [Buffer.from(pass), Buffer.from(passOf(purpose, holder, expiresAt))];
    const { token, ...principal } = holder;
    return given.length === due.length && timingSafeEqual(given, due) ? principal : undefined;
  }
}
