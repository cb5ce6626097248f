/** A configuration file becomes settings and definitions, or a list of all that is wrong with it and its workflows. */
import { dirname, resolve } from "node:path";
import type { Policy } from "../language/report.ts";
import { type Diagnostic, hasErrors, type Source } from "../language/source.ts";
import type { RunSettings } from "../protocol/runs.ts";
import { isObject, type JsonObject } from "../values/json.ts";
import { check, type Finding } from "../values/shapes.ts";
import { type Config, configSchema } from "./schema.ts";
import { type ConfiguredWorkflow, WorkflowLoader } from "./workflows.ts";

export interface Configuration {
  config: Config;
  workflows: ConfiguredWorkflow[];
  /** Where its relative paths start. */
  directory: string;
}

/** There is a configuration only if no diagnostic is an error. */
export type Loaded = { configuration?: Configuration; diagnostics: Diagnostic[] };

export const emptyConfiguration = (): Configuration => ({
  config: configSchema.parse({}),
  workflows: [],
  directory: resolve(),
});

export const policyOf = ({ vars, limits }: Config): Policy => ({ vars, fanOut: limits.workflow.fan_out });

export const runtimePolicyOf = (config: Config): Policy => ({
  ...policyOf(config),
  runtime: {
    secrets: config.agent.document_secrets,
    privateNetwork: config.agent.document_capabilities.includes("private_network"),
  },
});

export const runSettingsOf = ({ agent, limits, retention }: Config): RunSettings => ({
  instance: agent.name,
  maxSteps: limits.run.steps,
  inlineMaxBytes: limits.inline_max_bytes,
  fanOut: limits.workflow.fan_out,
  retentionMs: retention.runs,
});

function* contradictionsIn({ restate, principals }: Config): Generator<Finding> {
  if (restate.url && !restate.admin_url)
    yield { path: ["restate", "url"], message: "restate.url needs restate.admin_url" };
  if (restate.url && !principals.length) yield { path: ["restate", "url"], message: "restate.url needs principals" };
  for (const key of ["admin_url", "token", "service_url", "identity_keys"] as const) {
    if (!restate.url && restate[key]?.length)
      yield { path: ["restate", key], message: `restate.${key} needs restate.url` };
  }
  for (const [index, { id }] of principals.entries()) {
    if (principals.findIndex((other) => other.id === id) < index) {
      yield { path: ["principals", index, "id"], message: `principal "${id}" is defined twice` };
    }
  }
}

/** The keys that are right by themselves, so that the workflows can be checked beside a wrong key. */
function salvage(written: JsonObject): Config {
  const sound = Object.entries(written).filter(([key, value]) => configSchema.safeParse({ [key]: value }).success);
  return configSchema.parse(Object.fromEntries(sound));
}

export function loadConfiguration(source: Source): Loaded {
  if (source.value === undefined) return { diagnostics: source.faults };
  // A key with nothing under it, as when its entries are commented out, is as good as absent.
  const given = source.value ?? {};
  const written = isObject(given)
    ? Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null))
    : given;
  const { value, findings } = check(configSchema, written, "the configuration");
  const config = value ?? salvage(isObject(written) ? written : {});
  const faults = (findings ?? [...contradictionsIn(config)]).map((finding) => ({
    ...finding,
    severity: "error" as const,
  }));

  const loader = new WorkflowLoader(policyOf(config));
  const isList = isObject(written) && Array.isArray(written.workflows);
  for (const [index, entry] of config.workflows.entries())
    loader.addEntry(source, entry, isList ? ["workflows", index] : ["workflows"]);

  const diagnostics = [...source.faults, ...source.diagnose(faults), ...loader.diagnostics];
  if (hasErrors(diagnostics)) return { diagnostics };
  return {
    configuration: { config, workflows: loader.workflows, directory: resolve(dirname(source.file)) },
    diagnostics,
  };
}

/** A workflow file by itself, under `policy`, as a configuration with nothing else. */
export function loadWorkflowFile(source: Source, policy: Policy): Loaded {
  const loader = new WorkflowLoader(policy);
  loader.addFile(source);
  const { workflows, diagnostics } = loader;
  if (hasErrors(diagnostics)) return { diagnostics };
  return {
    configuration: { ...emptyConfiguration(), workflows, directory: resolve(dirname(source.file)) },
    diagnostics,
  };
}

/** Whether a file is meant as a workflow, not as a configuration. */
export const isWorkflow = ({ value }: Source): boolean =>
  isObject(value) && !("workflows" in value) && ("steps" in value || "name" in value);
