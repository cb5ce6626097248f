import { stringify } from "yaml";
import type { Definition, Step } from "../language/definition.ts";
import type { Problem } from "../language/report.ts";
import { type Diagnostic, hasErrors, Source } from "../language/source.ts";
import { webhookTermsOf } from "../language/webhooks.ts";
import { compileWorkflow } from "../language/workflow.ts";
import { CATALOG_KEY, type CatalogChange, type CatalogEntry, versionOf } from "../protocol/catalog.ts";
import type { WorkflowText } from "../protocol/designing.ts";
import type { Principal } from "../protocol/principals.ts";
import { isObject } from "../values/json.ts";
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

/** Compiles YAML or JSON as a runtime definition. With a `name`, the document may leave its own out. */
export function compile(
  { policy }: Deployment,
  text: string,
  name?: string,
): { definition?: Definition; diagnostics: Diagnostic[] } {
  const source = new Source(name ?? "document", text);
  if (source.value === undefined) return { diagnostics: source.faults };
  const document = name !== undefined && isObject(source.value) ? { name, ...source.value } : source.value;
  const { definition, problems } = compileWorkflow(document, policy);
  const misnamed: Problem = { severity: "error", path: ["name"], message: `name must be "${name}", as in the URL` };
  if (name !== undefined && isObject(document) && document.name !== name) problems.push(misnamed);
  const diagnostics = [...source.faults, ...source.diagnose(problems)];
  return { definition: hasErrors(diagnostics) ? undefined : definition, diagnostics };
}

export const bySeverity = (diagnostics: Diagnostic[]): Record<"errors" | "warnings", Diagnostic[]> => ({
  errors: diagnostics.filter(({ severity }) => severity === "error"),
  warnings: diagnostics.filter(({ severity }) => severity === "warning"),
});

export function validateWorkflow(
  deployment: Deployment,
  principal: Principal,
  text: string,
): { valid: boolean } & ReturnType<typeof bySeverity> {
  requireOperator(principal, "check a definition");
  const { definition, diagnostics } = compile(deployment, text);
  return { valid: definition !== undefined, ...bySeverity(diagnostics) };
}

/** Gives whether the workflow is now armed. */
function expectChanged(deployment: Deployment, name: string, change: CatalogChange): boolean {
  deployment.forgetCatalog();
  if (change.type === "missing") throw noSuchWorkflow(name);
  if (change.type === "clash") throw new Refusal("conflict", change.message);
  if (change.type === "owned") {
    throw new Refusal(
      "conflict",
      `workflow "${name}" is defined by the configuration, in ${change.file}; change it there`,
    );
  }
  return change.armed;
}

export async function putWorkflow(
  deployment: Deployment,
  principal: Principal,
  name: string,
  text: string,
  replaces?: string | null,
): Promise<Pick<CatalogEntry, "name" | "hash" | "armed"> & { warnings: Diagnostic[] }> {
  requireOperator(principal, "define a workflow");
  const { definition, diagnostics } = compile(deployment, text, name);
  const { errors, warnings } = bySeverity(diagnostics);
  if (!definition) throw new Refusal("unfit", shorten(errors.map(({ message }) => message).join("; "), 2000), errors);
  const { hash, armed } = definition;
  const [version] = await Promise.all([deployment.store.putText(text), deployment.store.putDefinition(definition)]);
  const entry = { name, hash, armed, file: null, text: version, replaces, by: principal.id };
  const change = await deployment.restate.call("Catalog", CATALOG_KEY, "put", entry);
  return { name, hash, armed: expectChanged(deployment, name, change), warnings };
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

export async function armWorkflow(
  deployment: Deployment,
  principal: Principal,
  name: string,
  armed: boolean,
): Promise<WorkflowDetail> {
  requireOperator(principal, `${armed ? "arm" : "disarm"} a workflow`);
  expectChanged(
    deployment,
    name,
    await deployment.restate.call("Catalog", CATALOG_KEY, "arm", { name, armed, by: principal.id }),
  );
  return getWorkflow(deployment, principal, name);
}

export async function deleteWorkflow(deployment: Deployment, principal: Principal, name: string): Promise<void> {
  requireOperator(principal, "delete a workflow");
  expectChanged(
    deployment,
    name,
    await deployment.restate.call("Catalog", CATALOG_KEY, "remove", { name, by: principal.id }),
  );
}
