/** One step on the virtual clock, with its call really made. */
import { loadWithDownloads } from "../../src/config/downloads.ts";
import { loadConfiguration } from "../../src/config/load.ts";
import { Source } from "../../src/language/source.ts";
import { perform } from "../../src/outbound/perform.ts";
import { around, play, requestsOf } from "../support/virtual.ts";

const sourceOf = (config, file = "stepwell.json") => new Source(file, JSON.stringify(config));

/** With the documents that it names. `file` is where it would be. */
export const loaded = (config, file = undefined) => loadWithDownloads(sourceOf(config, file));
export const faultsOf = async (config, file = undefined) =>
  (await loaded(config, file)).diagnostics.map(({ message }) => message);

export function settingsIn({ configuration, diagnostics }) {
  if (!configuration) throw new Error(diagnostics.map(({ message }) => message).join("\n"));
  return { ...configuration.config, directory: configuration.directory };
}

export const settingsOf = (config) => settingsIn(loadConfiguration(sourceOf(config)));

export const call = (settings, call, timeoutMs = 30_000) => perform({ call, timeoutMs }, settings);

export async function step(settings, written, inputs = {}) {
  const playing = (result) => play(around(written), { inputs, answer: () => ({ result }) });
  const unanswered = await playing({ type: "interrupted" });
  const [request] = requestsOf(unanswered.run);
  if (!request) return unanswered.steps.it;
  const { unsent, ...result } = await call(settings, request.call, request.timeoutMs);
  return (await playing(result)).steps.it;
}
