/** Writes what a slice has changed: pages, history, the state and its summary. */
import type * as restate from "@restatedev/restate-sdk";
import type { Run } from "../src/engine/run.ts";
import { summaryOf } from "../src/engine/view.ts";
import { FORMAT } from "../src/protocol/format.ts";
import { SUMMARY_KEY } from "../src/protocol/services.ts";
import type { PageReader } from "../src/protocol/stored.ts";
import { MAX_STATE_BYTES } from "../src/values/limits.ts";
import type { Host } from "./handlers.ts";
import { expiryOf, isAwaited, RUN_KEY, type Saved, writeHistory, writePage, writeText } from "./records.ts";
import { actsInHistory, recordActs, report } from "./reporting.ts";

const summaryTextOf = ({ run }: Saved): string =>
  JSON.stringify({ ...summaryOf(run), format: FORMAT, expiresAt: expiryOf(run) });

export const writeSummary = (ctx: restate.ObjectContext, saved: Saved): void =>
  writeText(ctx, SUMMARY_KEY, summaryTextOf(saved));

export class Saver {
  /** Restate may not have these yet when the engine asks for them again. */
  readonly #written = new Map<string, string>();
  #summary: string;

  constructor(
    private readonly ctx: restate.ObjectContext,
    private readonly host: Host,
    earlier?: Saved,
  ) {
    this.#summary = earlier ? summaryTextOf(earlier) : "";
  }

  readonly readPage: PageReader = async (page) =>
    JSON.parse(this.#written.get(page) ?? (await this.host.store.page(this.ctx.key, page)));

  /** Enough for the run to be found. */
  sketch(run: Run, saved: Saved): void {
    this.#writePages(run);
    writeText(this.ctx, RUN_KEY, JSON.stringify(saved));
  }

  /** Saves what changed and wakes the watchers. False if the state is too large to save. */
  save(run: Run, saved: Saved): boolean {
    const { ctx } = this;
    this.#writePages(run);
    const history = run.takeHistory();
    recordActs(ctx, this.host, actsInHistory(run.state, history));
    report(ctx, this.host, run.state, history, saved.historyPages === 0);
    writeHistory(ctx, saved, history);
    const watchers = saved.watchers.filter((watcher) => !isAwaited(watcher, saved));
    const text = JSON.stringify({ ...saved, watchers });
    if (!run.hasEnded && Buffer.byteLength(text) > MAX_STATE_BYTES) return false;
    writeText(ctx, RUN_KEY, text);
    const summary = summaryTextOf(saved);
    if (summary !== this.#summary) writeText(ctx, SUMMARY_KEY, summary);
    this.#summary = summary;
    for (const watcher of saved.watchers) if (isAwaited(watcher, saved)) ctx.resolveAwakeable(watcher.awakeable, true);
    saved.watchers = watchers;
    return true;
  }

  #writePages(run: Run): void {
    for (const [page, text] of run.takePages()) {
      writePage(this.ctx, page, text);
      this.#written.set(page, text);
      this.host.store.cachePage(this.ctx.key, page, text);
    }
  }
}
