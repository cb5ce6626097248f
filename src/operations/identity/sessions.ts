/**
 * Browser sessions, and the link that opens one. Both are passes that a principal's token signs. So nothing is stored,
 * any gateway can check one, none gives the token away, and a new token ends all that the old one signed.
 */
import { z } from "zod";
import { type Principal, role } from "../../protocol/principals.ts";
import { areEqual } from "../../values/constant-time.ts";
import { Refusal } from "../refusal.ts";
import { type Purpose, passOf, readPass } from "./passes.ts";

export const SESSION_MS = 7 * 24 * 3_600_000;
const LINK_MS = 3_600_000;

type Holder = Principal & { token: string };

export const sessionRecord = z
  .object({ id: z.string(), role, labels: z.record(z.string(), z.string()), grants: z.array(z.string()) })
  .meta({ id: "Principal" });

export class Sessions {
  readonly #holders: Map<string, Holder>;

  constructor(holders: Holder[]) {
    this.#holders = new Map(holders.map((holder) => [holder.id, holder]));
  }

  open({ id }: Principal, now = Date.now()): string {
    return passOf("session", id, (this.#holders.get(id) as Holder).token, now + SESSION_MS);
  }

  principalOf(session: string, now = Date.now()): Principal {
    const principal = this.#check("session", session, now);
    if (!principal) throw new Refusal("unauthenticated", "the session has ended; sign in again");
    return principal;
  }

  /** For a link that is printed, and so may end up in a log. It can only open a session, and not for long. */
  linkCodeOf(token: string, now = Date.now()): string {
    const holder = [...this.#holders.values()].find((one) => areEqual(one.token, token));
    return passOf("link", (holder as Holder).id, token, now + LINK_MS);
  }

  principalOfLink(code: string, now = Date.now()): Principal | undefined {
    return this.#check("link", code, now);
  }

  #check(purpose: Purpose, pass: string, now: number): Principal | undefined {
    const id = readPass(purpose, pass, (id) => this.#holders.get(id)?.token, now);
    if (id === undefined) return undefined;
    const { token: _, ...principal } = this.#holders.get(id) as Holder;
    return principal;
  }
}
