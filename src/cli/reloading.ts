/** Applies the configuration again on SIGHUP, or when one of its files has changed. One reload goes at a time. */
import type { FSWatcher } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { loadWithDownloads } from "../config/downloads.ts";
import { Reader } from "../config/reader.ts";
import { formatDiagnostic } from "../language/source.ts";
import { messageOf } from "../values/text.ts";
import type { Stack } from "./stack.ts";
import { counted } from "./terminal/text.ts";
import { watchReadings } from "./watching.ts";

/** Files must stay the same for this long, so that a save or a checkout is taken whole. */
const QUIET_MS = 250;

export class Reloader {
  #wasHungUp = false;
  #mustLook = true;
  #mustWatch = true;
  #wake = (): void => {};
  #watchers: FSWatcher[] = [];
  readonly #stopping = new AbortController();

  /** From here on SIGHUP does not end the process. One that comes while it starts is acted on later. */
  constructor(
    private readonly file: string | undefined,
    private reader: Reader,
    private readonly log: Logger,
  ) {
    process.on("SIGHUP", () => {
      this.#wasHungUp = true;
      this.#wake();
    });
  }

  /** It goes on until `stop`. */
  async keepUpToDate(stack: Stack): Promise<void> {
    while (!this.#stopping.signal.aborted) {
      if (this.#wasHungUp) await this.#reload(stack);
      else if (this.#mustLook) await this.#look(stack);
      else await new Promise<void>((wake) => (this.#wake = wake));
    }
    for (const watcher of this.#watchers) watcher.close();
  }

  stop(): void {
    this.#stopping.abort();
    this.#wake();
  }

  async #look(stack: Stack): Promise<void> {
    // The watch comes first, so that no change falls between the two.
    if (this.#mustWatch) this.#watch();
    this.#mustLook = this.#mustWatch;
    const change = this.reader.change();
    await sleep(QUIET_MS);
    if (change === undefined) return;
    if (change === this.reader.change()) await this.#reload(stack);
    else this.#mustLook = true;
  }

  #watch(): void {
    this.#mustWatch = false;
    if (this.file === undefined) return;
    for (const watcher of this.#watchers) watcher.close();
    this.#watchers = watchReadings(this.reader, {
      onEvent: (replaced) => {
        this.#mustLook = true;
        this.#mustWatch ||= replaced;
        this.#wake();
      },
      onError: (error) => this.log.warn(`a change of the configuration may need SIGHUP: ${messageOf(error)}`),
    });
  }

  async #reload(stack: Stack): Promise<void> {
    const { file, log } = this;
    const wasAsked = this.#wasHungUp;
    this.#wasHungUp = false;
    if (this.#stopping.signal.aborted) return;
    if (file === undefined) return log.warn("there is nothing to reload: serve was started with no configuration file");
    this.#mustLook = this.#mustWatch = true;
    this.reader = new Reader(this.reader.host, stack.configuration.config);
    try {
      const source = this.reader.source(file);
      // A program that writes the file empties it first, and an empty configuration would unload every workflow.
      if (source.value === null && !wasAsked) throw new Error(`${file} is empty; send SIGHUP if that is meant`);
      const { configuration, diagnostics, postponed } = await loadWithDownloads(source, this.reader);
      const errors = diagnostics.filter(({ severity }) => severity === "error");
      for (const one of diagnostics) log[one.severity === "error" ? "error" : "warn"](formatDiagnostic(one));
      if (!configuration) throw new Error(`found ${counted(errors.length, "error")}`);
      const isActive = await stack.reload(configuration);
      if (postponed?.length) log.warn(`a restart is needed to change ${postponed.join(", ")}`);
      if (isActive) log.info(`reloaded ${file}: ${counted(configuration.workflows.length, "workflow")}`);
    } catch (error) {
      if (!this.#stopping.signal.aborted)
        log.error(`the reload failed, so the earlier configuration stays: ${messageOf(error)}`);
    }
  }
}
