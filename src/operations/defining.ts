import type { Definition } from "../language/definition.ts";
import type { Problem } from "../language/report.ts";
import { type Diagnostic, hasErrors, Source } from "../language/source.ts";
import { compileWorkflow } from "../language/workflow.ts";
import { CATALOG_KEY, type CatalogChange, type CatalogEntry } from "../protocol/catalog.ts";
import type { Principal } from "../protocol/principals.ts";
import { isObject } from "../values/json.ts";
import { shorten } from "../values/text.ts";
import type { Deployment } from "./deployment.ts";
import { requireOperator } from "./permissions.ts";
import type { WorkflowDetail } from "./records.ts";
import { Refusal } from "./refusal.ts";
import { getWorkflow, noSuchWorkflow } from "./workflows.ts";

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
