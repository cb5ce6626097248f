/** A real SMTP server on loopback. It asks for a password, and keeps each mail, parsed. */
import { once } from "node:events";
import { simpleParser } from "mailparser";
import { SMTPServer } from "smtp-server";
import { until } from "./stepwell.ts";

export const SMTP_PASSWORD = "mail/pass word+7f3a";
export const SENDER = "flows@example.com";

const refusal = (responseCode, text) => Object.assign(new Error(text), { responseCode });

export class Smtp {
  url = "";
  /** Each mail that came, refused or not: `{to, from, subject, text, html, messageId, headers, accepted}`. `to` is the envelope's. */
  readonly mails = [];
  readonly #refusals = new Map();
  readonly #holds = new Map();
  readonly #server = new SMTPServer({
    disabledCommands: ["STARTTLS"],
    allowInsecureAuth: true,
    disableReverseLookup: true,
    closeTimeout: 1,
    // As a careless server would, it repeats a wrong password.
    onAuth: ({ username, password }, _session, done) =>
      password === SMTP_PASSWORD ? done(null, { user: username }) : done(refusal(535, `wrong password ${password}`)),
    onRcptTo: ({ address }, _session, done) => done(this.#refusalOf(`recipient ${address}`)),
    onData: async (stream, { envelope }, done) => {
      const { from, subject, text, html, messageId, headers } = await simpleParser(stream);
      const to = envelope.rcptTo.map(({ address }) => address);
      const refused = this.#refusalOf(`data ${to[0]}`);
      this.mails.push({ to, from: from?.value[0], subject, text, html, messageId, headers, accepted: !refused });
      await this.#holds.get(to[0]);
      done(refused);
    },
  });

  static async start(): Promise<Smtp> {
    const smtp = new Smtp();
    // A client that is killed resets its connection.
    smtp.#server.on("error", () => {});
    const listener = smtp.#server.listen(0, "127.0.0.1");
    await once(listener, "listening");
    smtp.url = `smtp://flows:${encodeURIComponent(SMTP_PASSWORD)}@127.0.0.1:${listener.address().port}`;
    return smtp;
  }

  /** For `serve({ email: smtp.email }, { env: smtp.env })`. */
  readonly email = { url: "{{secret:SMTP_URL}}", from: SENDER };

  get env() {
    return { SMTP_URL: this.url };
  }

  /** Answers the next commands for this address with these codes, at the stage `recipient` or `data`. */
  refuse(stage: "recipient" | "data", address: string, ...codes: number[]): void {
    this.#refusals.set(`${stage} ${address}`, codes);
  }

  /** Mail to this address is kept, but gets no reply until the returned function is called. */
  hold(address: string): () => void {
    let release = (): void => {};
    this.#holds.set(address, new Promise((resolve) => (release = resolve)));
    return release;
  }

  mailsTo = (address: string) => this.mails.filter(({ to }) => to.includes(address));

  /** Waits for the `count`th mail to this address, and gives it. */
  received = (address: string, count = 1) =>
    until(`mail ${count} to ${address}`, () => this.mailsTo(address)[count - 1]);

  close(): Promise<void> {
    return new Promise((resolve) => this.#server.close(resolve));
  }

  #refusalOf(what: string) {
    const code = this.#refusals.get(what)?.shift();
    return code && refusal(code, "refused");
  }
}
