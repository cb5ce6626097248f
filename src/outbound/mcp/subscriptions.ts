/** A connection's subscriptions to resources: one stream for all since 2026-07-28, and a request each before that. */
import { type Client, type McpSubscription, ProtocolError } from "@modelcontextprotocol/client";
import { shorten } from "../../values/text.ts";
import { FinalError } from "../failures.ts";
import type { Connection } from "./connection.ts";
import { LOST } from "./streamable.ts";

export interface Hearer {
  /** Not `announced`, it is worth a look and no more. */
  changed(uri: string, announced: boolean): void;
  refused(uri: string, fault: string): void;
  lost(error: Error): void;
}

export class Subscriptions {
  #held = new Set<string>();
  /** What the open stream was asked for. */
  #asked = "[]";
  #refused: string[] = [];
  #stream?: McpSubscription;
  /** While two streams are open, these may be announced on both. */
  #doubled?: Set<string>;
  #changing: Promise<unknown> = Promise.resolve();
  readonly #onDeaf = (): void => this.hearer.lost(new Error(LOST));

  constructor(
    private readonly client: Client,
    private readonly connection: Connection,
    private readonly hearer: Hearer,
  ) {
    client.setNotificationHandler("notifications/resources/updated", ({ params: { uri: named } }) => {
      // A server may name a part of the resource that was subscribed to.
      const holders = [...this.#held].filter((uri) => named.startsWith(uri.replace(/\/?$/, "/")));
      for (const uri of this.#held.has(named) || !holders.length ? [named] : holders)
        hearer.changed(uri, !this.#doubled?.has(uri));
    });
    connection.deaf.addEventListener("abort", this.#onDeaf);
  }

  has = (uri: string): boolean => this.#held.has(uri);

  /** Makes these the subscriptions, and gives those that are new. */
  hold(uris: string[]): Promise<string[]> {
    const holding = this.#changing.then(async () => {
      const before = new Set(this.#held);
      if (uris.length && !this.client.getServerCapabilities()?.resources?.subscribe)
        throw new FinalError("it offers no subscriptions to resources");
      await (this.client.getProtocolEra() === "modern" ? this.#listen(uris) : this.#subscribe(uris));
      return [...this.#held].filter((uri) => !before.has(uri));
    });
    this.#changing = holding.catch(() => {});
    return holding;
  }

  close(): void {
    this.connection.deaf.removeEventListener("abort", this.#onDeaf);
    this.#changing = this.#changing.then(() => this.#stream?.close()).catch(() => {});
  }

  async #listen(uris: string[]): Promise<void> {
    if (JSON.stringify(uris) !== this.#asked) await this.#replaceStream(uris);
    for (const uri of this.#refused) this.hearer.refused(uri, "the server refused the subscription");
  }

  async #replaceStream(uris: string[]): Promise<void> {
    const [old, { timeout }] = [this.#stream, this.connection.server];
    this.#doubled = this.#held;
    const stream = uris.length ? await this.client.listen({ resourceSubscriptions: uris }, { timeout }) : undefined;
    void stream?.closed.then((how) => how === "local" || this.hearer.lost(new Error(LOST)));
    [this.#stream, this.#asked] = [stream, JSON.stringify(uris)];
    this.#held = new Set(stream?.honoredFilter.resourceSubscriptions);
    this.#refused = uris.filter((uri) => !this.#held.has(uri));
    await old?.close();
    this.#doubled = undefined;
  }

  async #subscribe(uris: string[]): Promise<void> {
    const [wanted, { timeout }] = [new Set(uris), this.connection.server];
    for (const uri of this.#held) {
      if (wanted.has(uri)) continue;
      this.#held.delete(uri);
      await this.client.unsubscribeResource({ uri }, { timeout }).catch(() => {});
    }
    if (uris.length) await this.connection.hearing();
    for (const uri of uris.filter((uri) => !this.#held.has(uri))) {
      try {
        await this.client.subscribeResource({ uri }, { timeout });
        this.#held.add(uri);
      } catch (error) {
        if (!(error instanceof ProtocolError) || error.message.includes(LOST)) throw error;
        this.hearer.refused(uri, `the server refused the subscription: ${shorten(error.message, 10_000)}`);
      }
    }
  }
}
