/** What `stepwell run` is asked to do, checked as far as it can be with no server. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { loadWithDownloads } from "../config/downloads.ts";
import { readSource } from "../config/files.ts";
import { type Configuration, emptyConfiguration, isWorkflow, loadWorkflowFile } from "../config/load.ts";
import { policyOf } from "../config/settings.ts";
import { SERVED_FILE } from "../embedded/data-folder.ts";
import type { Definition } from "../language/definition.ts";
import { payloadByHand, prepareStart } from "../language/starts.ts";
import { Secrets } from "../outbound/secrets.ts";
import type { Json } from "../values/json.ts";
import { accept, chooseWorkflow } from "./configuring.ts";
import { asUsageError, UsageError } from "./exit.ts";
import { type InputOptions, inputsOf } from "./given.ts";

export interface RunOptions extends InputOptions {
  workflow?: string;
  dataDir?: string;
  fresh?: boolean;
}

export interface RunOrder {
  configuration: Configuration;
  definition: Definition;
  start: string;
  inputs: Json | undefined;
  dataDir: string | undefined;
  fresh: boolean;
}

async function load(file: string): Promise<Configuration> {
  const source = readSource(file);
  const policy = policyOf(emptyConfiguration().config);
  return accept(isWorkflow(source) ? loadWorkflowFile(source, policy) : await loadWithDownloads(source));
}

/** The id of the start to fire. Bad inputs are refused here, before a data folder is touched. */
async function checkStart(definition: Definition, given: Json | undefined, instance: string): Promise<string> {
  const [start] = ["manual", "once"].flatMap((name) => definition.starts.filter(({ kind }) => kind.name === name));
  if (!start) throw new UsageError(`workflow "${definition.name}" has no manual or once start to fire`);
  const now = Date.now();
  const payload = payloadByHand(start, { id: "", principal: "operator" }, now);
  await prepareStart(definition, { start, payload, given, instance, now }).catch(asUsageError);
  return start.id;
}

/** With its own Restate and no trigger armed. A principal whose token is not at hand cannot answer gates, and is left out. */
function forOneRun({ config, workflows, directory }: Configuration): Configuration {
  const { restate, revision, gateway } = emptyConfiguration().config;
  const principals = config.principals.filter(({ token }) => {
    try {
      return new Secrets(directory).reveal(token);
    } catch {
      return false;
    }
  });
  // Its gateway is on a port of its own, which no public URL leads to.
  const webhooks = { ...config.webhooks, url: config.webhooks.listen && config.webhooks.url };
  return {
    config: { ...config, restate, revision, principals, oidc: undefined, gateway, webhooks },
    workflows: workflows.map(({ definition, file }) => ({ definition: { ...definition, armed: false }, file })),
    directory,
  };
}

export async function orderOf(file: string, options: RunOptions): Promise<RunOrder> {
  const { dataDir, fresh = false } = options;
  const configuration = await load(file);
  const definition = chooseWorkflow(configuration, file, options.workflow);
  const inputs = await inputsOf(options);
  const start = await checkStart(definition, inputs, configuration.config.agent.name);
  // The server's workflows would be replaced, and its runs would go on under the wrong configuration.
  if (dataDir !== undefined && existsSync(join(dataDir, SERVED_FILE)))
    throw new UsageError(
      `the data folder ${dataDir} belongs to stepwell serve; use "stepwell start", or another folder`,
    );
  return { configuration: forOneRun(configuration), definition, start, inputs, dataDir, fresh };
}
