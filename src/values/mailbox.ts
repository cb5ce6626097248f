import { z } from "zod";
import { shorten } from "./text.ts";

export type Mailbox = { name: string; address: string };

const MAX_LENGTH = 400;
const ADDRESS = /^[\p{L}\p{M}\p{N}.!#$%&'*+/=?^_`{|}~-]+@[\p{L}\p{M}\p{N}-]+(?:\.[\p{L}\p{M}\p{N}-]+)*$/u;
const NAMED = /^(?:"([^"\p{Cc}]*)" *|([^<>\p{Cc}]*))<([^<>]*)>$/u;

/** `ada@example.com` or `Ada <ada@example.com>`, and never more than one. Throws otherwise. */
export function parseMailbox(written: string): Mailbox {
  const text = written.length <= MAX_LENGTH ? written.trim() : "";
  const [, quoted, bare = "", address = text] = NAMED.exec(text) ?? [];
  if (ADDRESS.test(address) && !/@.*[,;]/.test(bare)) return { name: quoted ?? bare.trim(), address };
  throw new Error(`${JSON.stringify(shorten(written, 100))} is not one email address`);
}

export const mailbox = z.string().transform((text, context): Mailbox => {
  try {
    return parseMailbox(text);
  } catch (error) {
    context.addIssue((error as Error).message);
    return z.NEVER;
  }
});
