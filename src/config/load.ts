/** A configuration file becomes settings and definitions, or a list of all that is wrong with it and its workflows. */

import { dirname, resolve } from "node:path";
import type { Policy } from "../language/report.ts";
import { type Diagnostic, hasErrors, type Source } from "../language/source.ts";
import { isObject, type JsonObject, valueAt } from "../values/json.ts";
import { check, type Finding } from "../values/shapes.ts";
import { addOperations } from "./connectors.ts";
import { givenIn } from "./given.ts";
import { faultsOfIntelligence } from "./intelligence.ts";
import { mcpKeys, mcpPolicyOf, undeclaredStreamsIn, unknownServersIn } from "./mcp.ts";
import type { Reader } from "./reader.ts";
import { type Config, configSchema } from "./schema.ts";
import { policyOf } from "./settings.ts";
import { readSkills } from "./skills.ts";
import { keepStartupKeys } from "./startup-keys.ts";
import { type ConfiguredWorkflow, WorkflowLoader } from "./workflows.ts";

export interface Configuration {
  config: Config;
  workflows: ConfiguredWorkflow[];
  /** Where its relative paths start. */
  directory: string;
}

export interface Loaded {
  /** Only if no diagnostic is an error. */
  configuration?: Configuration;
  diagnostics: Diagnostic[];
  /** All that were read. */
  files: string[];
  /** At a reload: the keys whose new values need a restart. */
  postponed?: string[];
}

export const emptyConfiguration = (): Configuration => ({
  config: configSchema.parse({}),
  workflows: [],
  directory: resolve(),
});

/** `given` has the keys as they were written, so one that is wrong in itself does not also count as missing. */
function* contradictionsIn({ restate, principals }: Config, given: JsonObject): Generator<Finding> {
  if (restate.url && !restate.admin_url)
    yield { path: ["restate", "url"], message: "restate.url needs restate.admin_url" };
  if (restate.url && valueAt(given, ["principals", 0]) === undefined && !given.oidc)
    yield { path: ["restate", "url"], message: "restate.url needs principals or oidc" };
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

/** The keys that are right by themselves, so that the rest can be checked beside a wrong key. */
function salvage(given: JsonObject): Config {
  const sound = Object.entries(given).filter(([key, value]) => configSchema.safeParse({ [key]: value }).success);
  return configSchema.parse(Object.fromEntries(sound));
}

/** Under a key that is wrong, the workflows are not held to that key's default. */
function soundPolicyOf(config: Config, findings: Finding[]): Policy {
  const isSound = (key: string): boolean => !findings.some(({ path }) => path[0] === key);
  const { webhooks, vars, fanOut, streams, email, connectors, intelligence, skills, peers, actions, subagents } =
    policyOf(config);
  return {
    ...(isSound("webhooks") && isSound("gateway") && { webhooks }),
    ...(isSound("vars") && { vars }),
    ...(isSound("limits") && { fanOut }),
    ...(isSound("streams") && { streams }),
    ...(isSound("intelligence") && { intelligence }),
    ...(isSound("skills") && { skills }),
    ...(isSound("subagents") && { subagents }),
    ...(isSound("email") && { email }),
    ...(isSound("a2a") && { peers }),
    ...(Object.keys(mcpKeys).every(isSound) && mcpPolicyOf(config)),
    ...(isSound("connectors") && { connectors, actions }),
  };
}

function conclude(source: Source, config: Config, loader: WorkflowLoader, own: Diagnostic[] = []): Loaded {
  loader.checkToolSteps();
  const diagnostics = [...own, ...loader.diagnostics];
  const configuration = { config, workflows: loader.workflows, directory: resolve(dirname(source.file)) };
  const files = [...new Set([source.file, ...loader.files])];
  return { configuration: hasErrors(diagnostics) ? undefined : configuration, diagnostics, files };
}

export function loadConfiguration(source: Source, reader?: Reader): Loaded {
  if (source.value === undefined) return { diagnostics: source.faults, files: [source.file] };
  const written = source.value ?? {};
  const { given, problems } = givenIn(source);
  const { value, findings = [] } = check(configSchema, isObject(written) ? given : written, "the configuration");
  const config = value ?? salvage(given);
  config.gateway.host = reader?.host ?? config.gateway.host;
  const faults = [
    ...findings,
    ...contradictionsIn(config, given),
    ...unknownServersIn(given),
    ...undeclaredStreamsIn(config.mcp, given),
    ...faultsOfIntelligence(config.intelligence),
    ...readSkills(config.skills, source.file, reader),
    ...addOperations(config.connectors, reader),
  ].map((finding) => ({
    ...finding,
    severity: "error" as const,
  }));

  // The workflows are held to where the process listens, not to where it would after a restart.
  const postponed = reader?.running && keepStartupKeys(reader.running, config);

  const loader = new WorkflowLoader(soundPolicyOf(config, findings), reader);
  const isList = Array.isArray(given.workflows);
  for (const [index, entry] of [given.workflows].flat().entries())
    if (isObject(entry)) loader.addEntry(source, entry, isList ? ["workflows", index] : ["workflows"]);
  loader.checkChildSteps();

  return {
    ...conclude(source, config, loader, [...source.faults, ...source.diagnose([...problems, ...faults])]),
    postponed,
  };
}

/** A workflow file by itself, under `policy`, as a configuration with nothing else. */
export function loadWorkflowFile(source: Source, policy: Policy): Loaded {
  const loader = new WorkflowLoader(policy);
  loader.addFile(source);
  return conclude(source, emptyConfiguration().config, loader);
}

/** Whether a file is meant as a workflow, not as a configuration. */
export const isWorkflow = ({ value }: Source): boolean =>
  isObject(value) && !("workflows" in value) && ("steps" in value || "name" in value);
