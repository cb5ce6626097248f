/**
 * The resources that one connection is subscribed to. It reads each when the server announces a change, and keeps
 * the readings until a call's cursor has passed them. It keeps nothing that matters: for a cursor that is not its
 * own, it reads everything again and reports what differs from the call's digests.
 */
import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { type Client, ProtocolError } from "@modelcontextprotocol/client";
import { parsedIfJson, type Reading, type Readings, textIn, type WatchRequest } from "../../protocol/mcp-calls.ts";
import type { Json } from "../../values/json.ts";
import { inMib, MAX_BATCH_BYTES, MAX_EVENT_BYTES } from "../../values/limits.ts";
import { messageOf, sha256 } from "../../values/text.ts";
import { ReplyTooLargeError } from "../exchange.ts";
import type { Connection } from "./connection.ts";
import { TOO_LARGE } from "./messages.ts";
import { LOST } from "./streamable.ts";
import { Subscriptions } from "./subscriptions.ts";

const QUIET_MS = 25_000;
/** With no call for this long, another process has the watch. */
const ABANDONED_MS = 60_000;
const MAX_READS = 8;
const MAX_KEPT = 2000;
const OVERSIZED = { fault: `the resource is over the limit of ${inMib(MAX_EVENT_BYTES)} for one that is watched` };

type Found = Pick<Reading, "content" | "fault">;
type Due = Pick<Reading, "announced" | "at">;

const lookouts = new WeakMap<Connection, Lookout>();

class Lookout extends EventEmitter {
  readonly #id = randomUUID();
  readonly #subscriptions: Subscriptions;
  readonly #abandoned = setTimeout(() => this.#end(new Error("nobody asks")), ABANDONED_MS).unref();
  /** Of the last reading of each resource on the list. */
  #digests = new Map<string, string | null>();
  readonly #due = new Map<string, Due>();
  readonly #beingRead = new Set<string>();
  #kept: { seq: number; bytes: number; reading: Reading }[] = [];
  #keptBytes = 0;
  #seq = 0;
  #round = 0;
  #adopted?: string;
  #failure?: Error;

  constructor(
    private readonly client: Client,
    private readonly connection: Connection,
  ) {
    super();
    this.#subscriptions = new Subscriptions(client, connection, {
      changed: (uri, announced) => this.#want(uri, announced),
      refused: (uri, fault) => this.#keep(uri, { fault }, { announced: false, at: Date.now() }),
      lost: (error) => this.#end(error),
    });
  }

  async watch(request: WatchRequest, signal: AbortSignal): Promise<Readings> {
    const { round, digests, atOnce } = request;
    this.#abandoned.refresh();
    if (round >= this.#round) await this.#follow(request);
    const quiet = setTimeout(() => this.emit("news"), QUIET_MS);
    try {
      if (!atOnce && round === this.#round && digests.length && !this.#kept.length && !this.#failure)
        await once(this, "news", { signal });
    } finally {
      clearTimeout(quiet);
    }
    if (this.#failure && !this.#kept.length) throw this.#failure;
    const readings = this.#kept.map(({ reading }) => reading);
    return { readings, cursor: { id: this.#id, seq: this.#seq } };
  }

  async #follow({ round, digests, cursor }: WatchRequest): Promise<void> {
    this.#round = round;
    this.emit("news");
    const isOwn = cursor?.id === this.#id;
    const isNew = !isOwn && this.#adopted !== JSON.stringify(cursor ?? null);
    this.#adopted = isOwn ? undefined : JSON.stringify(cursor ?? null);
    this.#kept = this.#kept.filter(({ seq }) => (isOwn ? seq > cursor.seq : !isNew));
    this.#keptBytes = this.#kept.reduce((sum, { bytes }) => sum + bytes, 0);
    const unreported = new Set(this.#kept.map(({ reading }) => reading.uri));
    const before = this.#digests;
    this.#digests = new Map(digests);
    for (const uri of unreported) if (this.#digests.has(uri)) this.#digests.set(uri, before.get(uri) ?? null);
    const added = await this.#subscriptions.hold([...this.#digests.keys()]).catch((error) => this.#end(error));
    for (const [uri, digest] of this.#digests)
      if (this.#subscriptions.has(uri) && (isNew || digest === null || added?.includes(uri))) this.#want(uri, false);
    this.#readOn();
  }

  #want(uri: string, announced: boolean): void {
    if (!this.#digests.has(uri)) return;
    if (announced || !this.#due.has(uri)) this.#due.set(uri, { announced, at: Date.now() });
    this.#readOn();
  }

  /** While much is kept, changes to one resource pile up into one reading. */
  #readOn(): void {
    for (const [uri, due] of this.#due) {
      const isFull = this.#keptBytes >= MAX_BATCH_BYTES || this.#kept.length >= MAX_KEPT;
      if (isFull || this.#failure || this.#beingRead.size >= MAX_READS) return;
      if (this.#beingRead.has(uri)) continue;
      this.#due.delete(uri);
      this.#beingRead.add(uri);
      this.#read(uri).then(
        (found) => {
          this.#beingRead.delete(uri);
          this.#keep(uri, found, due);
          this.#readOn();
        },
        (error) => this.#end(error),
      );
    }
  }

  async #read(uri: string): Promise<Found> {
    let contents: { text?: string }[];
    try {
      const options = { timeout: this.connection.server.timeout, cacheMode: "refresh" } as const;
      ({ contents } = (await this.client.readResource({ uri }, options)) as { contents: typeof contents });
    } catch (error) {
      if (error instanceof ReplyTooLargeError || messageOf(error).includes(TOO_LARGE)) return OVERSIZED;
      if (error instanceof ProtocolError && !error.message.includes(LOST)) return { content: null };
      throw error;
    }
    const text = textIn(contents);
    const content = text === null ? (contents as Json) : text;
    if (Buffer.byteLength(JSON.stringify(content)) > MAX_EVENT_BYTES) return OVERSIZED;
    try {
      return { content: text === null ? content : parsedIfJson(text) };
    } catch (error) {
      return { fault: messageOf(error) };
    }
  }

  #keep(uri: string, found: Found, due: Due): void {
    const text = JSON.stringify(found);
    const digest = sha256(text).slice(0, 24);
    if (!this.#digests.has(uri) || (!due.announced && digest === this.#digests.get(uri))) return;
    this.#digests.set(uri, digest);
    const bytes = Buffer.byteLength(text);
    this.#kept.push({ seq: ++this.#seq, bytes, reading: { uri, digest, ...due, ...found } });
    this.#keptBytes += bytes;
    this.emit("news");
  }

  #end(failure: Error): undefined {
    if (this.#failure) return;
    this.#failure = failure;
    lookouts.delete(this.connection);
    clearTimeout(this.#abandoned);
    this.#subscriptions.close();
    this.emit("news");
  }
}

/** Returns once there is news, the list has been replaced, or it has been quiet for a while. */
export async function watch(
  client: Client,
  connection: Connection,
  request: WatchRequest,
  signal: AbortSignal,
): Promise<Readings> {
  const lookout = lookouts.get(connection) ?? new Lookout(client, connection);
  lookouts.set(connection, lookout);
  return lookout.watch(request, signal);
}
