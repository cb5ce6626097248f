/** One model call: it finds the model, and tries each of its endpoints and then its fallback's, until one answers. */
import { type Endpoint, findModel, type Intelligence, type Model, misfitOf } from "../../protocol/intelligence.ts";
import type { Completion, ModelCall, ModelReply } from "../../protocol/model-calls.ts";
import { FinalError, ModelError, UnconfiguredError } from "../failures.ts";
import type { Secrets } from "../secrets.ts";
import { decide } from "./decisions.ts";
import { playMock } from "./mock.ts";
import { type Post, postingTo } from "./posting.ts";

export interface ModelSettings {
  directory: string;
  intelligence?: Intelligence;
  skills?: Record<string, { text: string }>;
}

function withSkills(call: ModelCall, skills: ModelSettings["skills"] = {}): ModelCall {
  const texts = (call.skills ?? []).map((name) => {
    if (!Object.hasOwn(skills, name)) throw new UnconfiguredError(`the configuration has no skill "${name}"`);
    return `# Skill: ${name}\n\n${skills[name]?.text.trim()}`;
  });
  return { ...call, system: [call.system, ...texts].filter(Boolean).join("\n\n") };
}

/** The call's model, then its fallbacks. */
function modelsFor({ role, model: named, questions, effort }: ModelCall, intelligence?: Intelligence): Model[] {
  if (!intelligence) throw new UnconfiguredError("the configuration has no intelligence");
  const first = findModel(intelligence, role, named);
  if (typeof first === "string") throw new UnconfiguredError(first);
  const misfit = misfitOf(first, { decides: questions !== undefined, effort });
  if (misfit) throw new FinalError(misfit);
  const models = [first];
  for (const { fallback } of models) {
    const next = fallback && findModel(intelligence, role, fallback);
    if (typeof next === "object" && models.every(({ name }) => name !== next.name)) models.push(next);
  }
  return models;
}

async function askOver(post: Post, call: ModelCall, model: Model): Promise<Completion> {
  if (model.kind === "decision") return decide(call, model, post);
  const { chat } = await import("./chat.ts");
  return chat(call, model, post);
}

export async function callModel(
  given: ModelCall,
  { intelligence, skills, directory }: ModelSettings,
  secrets: Secrets,
  signal: AbortSignal,
): Promise<ModelReply> {
  const call = withSkills(given, skills);
  const models = modelsFor(call, intelligence);
  const ask = (model: Model, endpoint: Endpoint): Promise<Completion> =>
    "mock" in endpoint
      ? playMock(call, model, endpoint, directory)
      : askOver(postingTo(endpoint.url, model, secrets, signal), call, model);
  const outages: ModelError[] = [];
  for (const model of models) {
    for (const endpoint of model.endpoints) {
      try {
        return {
          ...(await ask(model, endpoint)),
          model: model.model,
          calibrated: model.kind === "decision",
          escalate: model.escalate ?? models[0]?.escalate,
          confidence: intelligence?.roles[call.role]?.confidence,
        };
      } catch (error) {
        if (!(error instanceof ModelError && error.fault === "outage")) throw error;
        outages.push(error);
      }
    }
  }
  const why = [...new Set(outages.map(({ message }) => message))].join("; ");
  throw new ModelError("outage", why, outages[0]?.retryAfterMs);
}
