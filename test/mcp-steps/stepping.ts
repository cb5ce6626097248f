/** One step on the virtual clock, with its call really made. */
import { loadConfiguration } from "../../src/config/load.ts";
import { Source } from "../../src/language/source.ts";
import { perform } from "../../src/outbound/perform.ts";
import { around, play, requestsOf } from "../support/virtual.ts";

export const loaded = (config, file = "stepwell.json") => loadConfiguration(new Source(file, JSON.stringify(config)));
export const faultsOf = (config, file = undefined) => loaded(config, file).diagnostics.map(({ message }) => message);

export function settingsOf(config, file = undefined) {
  const { configuration, diagnostics } = loaded(config, file);
  if (!configuration) throw new Error(diagnostics.map(({ message }) => message).join("\n"));
  return { ...configuration.config, directory: configuration.directory };
}

export const call = (settings, call, timeoutMs = 30_000) => perform({ call, timeoutMs }, settings);

export async function step(settings, written, inputs = {}) {
  const playing = (result) => play(around(written), { inputs, answer: () => ({ result }) });
  const unanswered = await playing({ type: "interrupted" });
  const [request] = requestsOf(unanswered.run);
  if (!request) return unanswered.steps.it;
  const { unsent, ...result } = await call(settings, request.call, request.timeoutMs);
  return (await playing(result)).steps.it;
}
