/**
 * A run's values. Large ones live in pages, which are read only when something looks at them.
 * Expressions cannot wait, so reading a page that is not loaded throws, and `using` loads it and tries again.
 */
import type { Log, PageReader, Stored } from "../protocol/stored.ts";
import { checkDepth, type Json } from "../values/json.ts";
import { inMib } from "../values/limits.ts";
import { bounded } from "../values/size.ts";
import { sha256 } from "../values/text.ts";

const MAX_INLINE_BYTES = 2048;
const MAX_TAIL_BYTES = 32 * 1024;

export type Outcome<Value> = { value: Value } | { error: unknown };

export const emptyLog = (): Log => ({ length: 0, bytes: 0, pages: [], tail: [], tailBytes: 0 });

const isScalar = (value: Json): boolean =>
  typeof value === "string" || typeof value === "boolean" || (Number.isFinite(value) && !Object.is(value, -0));

/** What parsing the value's text would give. */
function reread(value: Json, text: string): Json {
  if (isScalar(value)) return value;
  return Array.isArray(value) && value.every(isScalar) ? value.slice() : JSON.parse(text);
}

export class Data {
  /** The text of each page made since the driver last took them. */
  readonly unsaved = new Map<string, string>();
  unsavedBytes = 0;
  readonly #loaded = new Map<string, Json>();
  readonly #missing = new Set<string>();
  readonly #folds = new WeakMap<Log, { length: number; value: unknown }>();

  constructor(
    private readonly readPage: PageReader,
    private readonly inlineMaxBytes: number,
  ) {}

  /** Values are kept as their text would give them, so they are the same before and after a save. */
  store(value: Json, maxBytes: number): Stored {
    checkDepth(bounded(value, maxBytes));
    const text = JSON.stringify(value);
    const size = Buffer.byteLength(text);
    if (size > maxBytes) throw new Error(`the value has ${size} bytes, over the limit of ${inMib(maxBytes)}`);
    return size <= Math.min(MAX_INLINE_BYTES, this.inlineMaxBytes)
      ? { value: reread(value, text) }
      : { page: this.#addPage(text), size };
  }

  read(stored: Stored | undefined): Json {
    if (!stored) return null;
    return "value" in stored ? stored.value : (this.#pages([stored.page])[0] ?? null);
  }

  append(log: Log, entry: Json): void {
    const text = JSON.stringify(entry);
    // Most logs keep one entry, and a push would make room for seventeen.
    if (log.tail.length) log.tail.push(reread(entry, text));
    else log.tail = [reread(entry, text)];
    log.length++;
    log.bytes += text.length;
    log.tailBytes += text.length;
    if (log.tailBytes < MAX_TAIL_BYTES) return;
    log.pages.push([this.#addPage(JSON.stringify(log.tail)), log.length - log.tail.length]);
    log.tail = [];
    log.tailBytes = 0;
  }

  entry(log: Log, index: number): Json {
    const inTail = index - (log.length - log.tail.length);
    if (inTail >= 0) return log.tail[inTail] ?? null;
    const [page = "", first = 0] = log.pages.findLast(([, first]) => first <= index) ?? [];
    return (this.#pages([page])[0] as Json[])[index - first] ?? null;
  }

  entries(log: Log, from = 0): Json[] {
    const tailStart = log.length - log.tail.length;
    if (from >= tailStart) return log.tail.slice(from - tailStart);
    const pages = log.pages.slice(log.pages.findLastIndex(([, first]) => first <= from));
    const paged = this.#pages(pages.map(([page]) => page)) as Json[][];
    return [...paged, log.tail].flat().slice(from - (pages[0]?.[1] ?? 0));
  }

  /** Folds a log, going on from where the last call stopped. `add` may change its value in place. */
  fold<Value>(log: Log, initial: () => Value, add: (value: Value, entry: Json) => void): Value {
    const { length, value } = this.#folds.get(log) ?? { length: 0, value: initial() };
    for (const entry of this.entries(log, length)) add(value as Value, entry);
    this.#folds.set(log, { length: log.length, value });
    return value as Value;
  }

  /** Runs `compute`, which must have no side effects, until it has had every page that it reads. */
  using<Value>(compute: () => Value | Promise<Value>): Outcome<Value> | Promise<Outcome<Value>> {
    const conclude = (outcome: Outcome<Value>): Outcome<Value> | Promise<Outcome<Value>> =>
      this.#missing.size ? this.#loadMissing().then(() => this.using(compute)) : outcome;
    let result: Value | Promise<Value>;
    try {
      result = compute();
    } catch (error) {
      return conclude({ error });
    }
    if (!(result instanceof Promise)) return conclude({ value: result });
    return result.then(
      (value) => conclude({ value }),
      (error) => conclude({ error }),
    );
  }

  /** As `using`, for a read that cannot fail by any fault of the workflow's. */
  async load<Value>(read: () => Value): Promise<Value> {
    const outcome = await this.using(read);
    if ("error" in outcome) throw outcome.error;
    return outcome.value;
  }

  takeUnsaved(): [page: string, text: string][] {
    const pages = [...this.unsaved];
    this.unsaved.clear();
    this.unsavedBytes = 0;
    return pages;
  }

  putBack(pages: [page: string, text: string][]): void {
    for (const [page, text] of pages) {
      this.unsaved.set(page, text);
      this.unsavedBytes += text.length;
    }
  }

  async #loadMissing(): Promise<void> {
    for (const page of this.#missing) this.#loaded.set(page, await this.readPage(page));
    this.#missing.clear();
  }

  #addPage(text: string): string {
    const page = sha256(text).slice(0, 32);
    if (!this.unsaved.has(page)) this.unsavedBytes += text.length;
    this.unsaved.set(page, text);
    return page;
  }

  #pages(pages: string[]): Json[] {
    for (const page of pages) {
      if (this.#loaded.has(page)) continue;
      const text = this.unsaved.get(page);
      if (text === undefined) this.#missing.add(page);
      else this.#loaded.set(page, JSON.parse(text));
    }
    if (pages.some((page) => this.#missing.has(page))) throw new Error("a page is not loaded yet");
    return pages.map((page) => this.#loaded.get(page) ?? null);
  }
}
