/** The configuration's models, and how a step's `model` or its role comes to one. Loading and calling share this. */
import type { Path } from "../values/json.ts";
import type { SecretParts } from "../values/secret-text.ts";
import type { Finding } from "../values/shapes.ts";
import type { Budget } from "./budgets.ts";
import type { Effort, ModelRole } from "./model-calls.ts";

export type Endpoint = { url: SecretParts } | { mock: "final" } | { mock: "file"; path: string };

export interface Provider {
  /** In the order in which they are tried. */
  endpoints?: Endpoint[];
  dialect: "openai" | "anthropic" | "decisions";
  token?: SecretParts;
  headers: Record<string, SecretParts>;
  timeout?: number;
  structured_output: "auto" | "prompt";
}

export interface ModelEntry {
  model: string;
  provider?: string;
  kind: "chat" | "reasoning" | "decision";
  reasoning?: { effort?: Effort; budget?: number };
  fallback?: string;
  escalate?: string;
}

export interface Intelligence extends Provider {
  model?: string;
  providers: Record<string, Provider>;
  models: Record<string, ModelEntry>;
  roles: Partial<Record<ModelRole, { model?: string; confidence?: number }>>;
}

export type Model = ModelEntry & { name: string; via: Provider; endpoints: Endpoint[] };

const entryIn = <Entry>(entries: Record<string, Entry>, key: string): Entry | undefined =>
  Object.hasOwn(entries, key) ? entries[key] : undefined;

/** The model, or why there is none. A name that `models` lacks is the top-level provider's own. */
export function findModel(intelligence: Intelligence, role: ModelRole, named?: string): Model | string {
  const { roles, models, providers, endpoints = [] } = intelligence;
  const isMocked = endpoints.length > 0 && endpoints.every((endpoint) => "mock" in endpoint);
  const name = named ?? roles[role]?.model ?? roles.turn?.model ?? intelligence.model ?? (isMocked ? "mock" : null);
  if (name === null) return "the configuration names no model; set intelligence.endpoints and intelligence.model";
  const entry = entryIn(models, name) ?? {
    model: name,
    kind: intelligence.dialect === "decisions" ? "decision" : "chat",
  };
  const via = entry.provider === undefined ? intelligence : entryIn(providers, entry.provider);
  if (!via?.endpoints) return `the configuration has no endpoint for the model "${name}"; set intelligence.endpoints`;
  return { ...entry, name, via, endpoints: via.endpoints };
}

/** Why the model cannot do this job, if it cannot. */
export function misfitOf({ name, kind }: Model, job: { decides: boolean; effort?: unknown }): string | undefined {
  if (kind === "decision" && !job.decides) return `"${name}" is a decision model, and this needs one that writes`;
  if (kind !== "reasoning" && job.effort !== undefined)
    return `effort needs a model of kind: reasoning, and "${name}" is not one`;
}

/** Any step may be degraded, so the model for that must be one that writes. */
export function faultsOfBudget(
  budget: Budget | undefined,
  intelligence: Intelligence | undefined,
  at: Path,
): Finding[] {
  if (!budget?.degrade || !intelligence) return [];
  const found = findModel(intelligence, "turn", budget.degrade.model);
  const fault = typeof found === "string" ? found : misfitOf(found, { decides: false });
  return fault ? [{ path: [...at, "degrade", "model"], message: `${at.join(".")}.degrade.model: ${fault}` }] : [];
}
