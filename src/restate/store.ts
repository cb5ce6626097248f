/**
 * What never changes once it is in Restate: definitions and pages. They are read through the ingress and
 * cached, outside any journal, so a cache miss cannot alter a replay.
 */
import { LRUCache } from "lru-cache";
import type { Definition } from "../language/definition.ts";
import { recompile } from "../language/workflow.ts";
import { keyOfText } from "../protocol/catalog.ts";
import { CHUNK_BYTES } from "../protocol/stored.ts";
import { MIB } from "../values/limits.ts";
import type { RestateClient } from "./client.ts";

const MAX_CACHED_DEFINITIONS = 2000;
const MAX_CACHED_PAGE_BYTES = 64 * MIB;

export class Store {
  readonly #definitions = new LRUCache<string, Definition>({
    max: MAX_CACHED_DEFINITIONS,
    ignoreFetchAbort: true,
    fetchMethod: async (hash) => recompile(await this.restate.call("Definition", hash, "get", null), hash),
  });
  readonly #pages = new LRUCache<string, string>({
    maxSize: MAX_CACHED_PAGE_BYTES,
    sizeCalculation: (text, key) => text.length + key.length,
  });

  constructor(private readonly restate: RestateClient) {}

  async definition(hash: string): Promise<Definition> {
    return this.#definitions.get(hash) ?? this.#definitions.forceFetch(hash);
  }

  /** Keeps a document as it was written, beside the definitions, and gives its key. */
  async putText(text: string): Promise<string> {
    const key = keyOfText(text);
    await this.restate.call("Definition", key, "put", text);
    return key;
  }

  async text(key: string): Promise<string> {
    return String(await this.restate.call("Definition", key, "get", null));
  }

  async putDefinition(definition: Definition): Promise<void> {
    await this.restate.call("Definition", definition.hash, "put", definition.document);
    this.#definitions.set(definition.hash, definition);
  }

  /** The JSON text of a page; empty if the run has no such page. */
  async page(run: string, page: string): Promise<string> {
    const cached = this.#pages.get(`${run}/${page}`);
    if (cached !== undefined) return cached;
    const chunks: Uint8Array[] = [];
    do chunks.push(await this.restate.call("Run", run, "chunk", { page, index: chunks.length }));
    while (chunks.at(-1)?.length === CHUNK_BYTES);
    const text = Buffer.concat(chunks).toString();
    if (text) this.cachePage(run, page, text);
    return text;
  }

  cachePage(run: string, page: string, text: string): void {
    this.#pages.set(`${run}/${page}`, text);
  }
}
