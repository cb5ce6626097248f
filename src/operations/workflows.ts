/** Finding and showing the workflows of the catalog. */
import { stringify } from "yaml";
import type { Definition, Step } from "../language/definition.ts";
import { webhookTermsOf } from "../language/webhooks.ts";
import { type CatalogEntry, versionOf } from "../protocol/catalog.ts";
import type { WorkflowText } from "../protocol/designing.ts";
import type { Principal } from "../protocol/principals.ts";
import { shorten } from "../values/text.ts";
import type { Deployment } from "./deployment.ts";
import { maySeeWorkflow, requireOperator } from "./permissions.ts";
import { timeOf, type WorkflowDetail, type WorkflowRecord } from "./records.ts";
import { Refusal } from "./refusal.ts";

export type Workflow = { entry: CatalogEntry; definition: Definition };

export const noSuchWorkflow = (name: string): Refusal =>
  new Refusal("missing", `there is no workflow "${shorten(name, 70)}"`);

export const presentWorkflow = ({ entry, definition }: Workflow): WorkflowRecord => ({
  name: entry.name,
  hash: entry.hash,
  armed: entry.armed,
  description: definition.description,
  source: entry.file === null ? "runtime" : "configuration",
  starts: definition.starts.map(({ id, kind }) => ({ id, kind: kind.name })),
  input_schema: definition.inputs?.source ?? null,
  output_schema: definition.outputs?.source ?? null,
});

/** A workflow that the principal may not see is missing, as an unknown one is. */
export async function findWorkflow(deployment: Deployment, principal: Principal, name: string): Promise<Workflow> {
  const find = async (fresh: boolean): Promise<CatalogEntry | undefined> =>
    (await deployment.catalog({ fresh })).entries.find((entry) => entry.name === name);
  const entry = (await find(false)) ?? (await find(true));
  const definition = entry && (await deployment.store.definition(entry.hash));
  if (!entry || !definition || !maySeeWorkflow(principal, definition)) throw noSuchWorkflow(name);
  return { entry, definition };
}

export async function visibleWorkflows(deployment: Deployment, principal: Principal): Promise<Workflow[]> {
  const { entries } = await deployment.catalog({ fresh: true });
  const all = await Promise.all(
    entries.map(async (entry) => ({ entry, definition: await deployment.store.definition(entry.hash) })),
  );
  return all
    .filter(({ definition }) => maySeeWorkflow(principal, definition))
    .sort((a, b) => (a.entry.name < b.entry.name ? -1 : 1));
}

export const listWorkflows = async (deployment: Deployment, principal: Principal): Promise<WorkflowRecord[]> =>
  (await visibleWorkflows(deployment, principal)).map(presentWorkflow);

async function nextFiringOf({ restate }: Deployment, workflow: string, start: Step): Promise<string | null> {
  const { service, key = "" } = start.kind.keeper?.(start.literals, `${workflow}/${start.id}`) ?? {};
  return service === "Schedule" || service === "Loop" ? timeOf(await restate.call(service, key, "next", null)) : null;
}

export async function getWorkflow(deployment: Deployment, principal: Principal, name: string): Promise<WorkflowDetail> {
  const workflow = await findWorkflow(deployment, principal, name);
  const { definition } = workflow;
  const record = presentWorkflow(workflow);
  const times = await Promise.all(definition.starts.map((start) => nextFiringOf(deployment, name, start)));
  const { urls } = (await deployment.catalog()).settings;
  const paths = definition.starts.map((start) => webhookTermsOf(start)?.path);
  const starts = record.starts.map((start, index) => ({
    ...start,
    next_at: times[index] ?? null,
    url: paths[index] && (urls?.webhooks ?? "") + paths[index],
  }));
  return { ...record, starts, definition: definition.document };
}

/** As it was written. One that was never a text by itself, such as a part of the configuration, is written out here. */
export async function getWorkflowText(
  deployment: Deployment,
  principal: Principal,
  name: string,
): Promise<WorkflowText> {
  requireOperator(principal, "read a workflow's text");
  deployment.forgetCatalog();
  const { entry, definition } = await findWorkflow(deployment, principal, name);
  const text = entry.text ? await deployment.store.text(entry.text) : stringify(definition.document, { lineWidth: 0 });
  return { text, version: versionOf(entry), file: entry.file };
}
