/** A configuration on the virtual clock, whose calls are really made. */
import { LLMock } from "@copilotkit/aimock";
import { afterAll, beforeAll, beforeEach } from "vitest";
import { loadConfiguration } from "../../src/config/load.ts";
import { runSettingsOf } from "../../src/config/settings.ts";
import { Source } from "../../src/language/source.ts";
import { perform } from "../../src/outbound/perform.ts";
import { around, EPOCH, recordOf, requestsOf, simulate } from "../support/virtual.ts";

export const DIALECTS = ["openai", "anthropic"];

export function startMock() {
  const mock = new LLMock({ port: 0, host: "127.0.0.1" });
  beforeAll(() => mock.start());
  beforeEach(() => void mock.reset());
  afterAll(() => mock.stop());
  return Object.assign(mock, {
    /** Answers the requests in turn, and then goes on with the last. Text is content; each costs 100 tokens. */
    says(...turns) {
      const usage = { prompt_tokens: 70, completion_tokens: 30, input_tokens: 70, output_tokens: 30 };
      let next = 0;
      mock.on({ predicate: () => true }, () => {
        const turn = turns[Math.min(next++, turns.length - 1)];
        return typeof turn === "string" ? { content: turn, usage } : "error" in turn ? turn : { usage, ...turn };
      });
    },
    /** In the openai dialect, into which the mock translates. */
    asked: () => mock.getRequests().map(({ body }) => body),
  });
}

export const json = (value) => JSON.stringify(value);

const loading = (config, directory = ".") => loadConfiguration(new Source(`${directory}/stepwell.json`, json(config)));

export const faultsOf = (config, severity = "error") =>
  loading(config).diagnostics.flatMap((found) => (found.severity === severity ? found.message : []));

/** `answer` may stand in for a call, by giving a result. */
export async function deploy(config, { directory = ".", answer = undefined } = {}) {
  const { configuration, diagnostics } = loading(config, directory);
  if (!configuration) throw new Error(diagnostics.map(({ message }) => message).join("\n"));
  const settings = { ...configuration.config, directory };
  const { simulation, world } = simulate({
    settings: runSettingsOf(configuration.config),
    subagents: configuration.config.subagents,
    toolServers: configuration.config.mcp.servers,
    answer: async (request) => answer?.(request) ?? { result: await perform(request, settings) },
  });
  const definitions = configuration.workflows.map(({ definition }) => definition);
  await simulation.configure(definitions);
  const begin = (inputs = {}, order = {}) => simulation.start(definitions[0], { inputs, ...order });
  return { simulation, world, begin, play: async (...args) => ended(await begin(...args)) };
}

export async function ended(run) {
  await run.runUntil();
  const calls = requestsOf(run).map(({ call }) => call);
  return { ...recordOf(run), run, calls, tokens: run.state.tokens, elapsedMs: run.now - EPOCH };
}

/** Runs one step, as `it`. */
export const playStep = async (config, step, inputs = {}, options = {}) =>
  (await deploy({ ...config, workflows: [around(step, options.top)] }, options)).play(inputs);

/** Stands in for the model: each call gets the next of `turns`, and costs 100 tokens. One with a `type` is a whole result. */
export function scripted(...turns) {
  let next = 0;
  return ({ call }) => {
    if (call.type !== "model") return undefined;
    const planned = turns[Math.min(next++, turns.length - 1)];
    const turn = typeof planned === "function" ? planned(call) : planned;
    if (turn.type) return { result: turn };
    const said = typeof turn === "string" ? { content: turn } : { content: "", ...turn };
    const value = { turn: { role: "assistant", ...said }, tokens: 100, model: call.model ?? "m", calibrated: false };
    return { result: { type: "reply", value }, delayMs: turn.delayMs };
  };
}

export const MOCKED = { intelligence: { endpoints: "mock:final" } };

/** A turn that asks for these calls, each `[name, args]`. */
export const asking = (...calls) => ({ uses: calls.map(([name, args = {}], at) => ({ id: `c${at}`, name, args })) });

/** What the tools gave, as the last model call had it. */
export const resultsIn = (calls) =>
  calls
    .findLast(({ type }) => type === "model")
    .messages.flatMap(({ role, content, isError }) => (role === "tool" ? `${isError ? "! " : ""}${content}` : []));
