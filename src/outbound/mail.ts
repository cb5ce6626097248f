/** One mail, over a connection of its own to the configuration's SMTP server. */
import { unescape as percentDecoded } from "node:querystring";
import { domainToASCII } from "node:url";
import type { MailCall, MailReceipt } from "../protocol/calls.ts";
import type { Mailbox } from "../values/mailbox.ts";
import type { SecretParts } from "../values/secret-text.ts";
import { FinalError } from "./failures.ts";
import type { Secrets } from "./secrets.ts";

export interface MailServer {
  url: SecretParts;
  from: Mailbox;
}

function urlOf(server: MailServer, secrets: Secrets): string {
  const url = URL.parse(secrets.reveal(server.url));
  // A "/", "?" or "#" in a password would make a host of the user's name.
  if (!url?.hostname || !/^smtps?:$/.test(url.protocol) || (url.pathname + url.search + url.hash).match(/^\/[^?]|@/)) {
    throw new FinalError(
      "email.url must be smtp:// or smtps://[user:password@]host[:port], the password percent-encoded",
    );
  }
  if (url.password) secrets.guard(percentDecoded(url.password));
  return url.href;
}

export async function sendMail(
  { id, to, subject, text, html }: MailCall,
  server: MailServer | undefined,
  secrets: Secrets,
  signal: AbortSignal,
): Promise<MailReceipt> {
  if (!server) throw new Error("the configuration has no email key");
  const { from } = server;
  const { createTransport } = await import("nodemailer");
  const messageId = `<${id}@${domainToASCII(from.address.split("@")[1] ?? "")}>`;
  const { accepted = [], rejected = [] } = await createTransport(urlOf(server, secrets))
    .sendMail({ from, to, subject, text, html, messageId, signal })
    .catch((error) => {
      throw error.responseCode >= 500 ? new FinalError(error.message) : error;
    });
  return { message_id: messageId, accepted, ...(rejected.length > 0 && { rejected }) };
}
