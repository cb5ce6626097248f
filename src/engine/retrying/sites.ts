/** Finds the step of an instance such as `each[3]/pick{left}/get#2` in a definition. */
import type { Definition, Graph, Step } from "../../language/definition.ts";
import { isObject, type JsonObject, type Path, valueAt } from "../../values/json.ts";

export type Site = { step: Step; written: JsonObject };

export const isBody = (instance: string): boolean => instance.endsWith("/");

/** "" for a step of the top level. */
export const bodyOf = (instance: string): string => instance.slice(0, instance.lastIndexOf("/") + 1);

export const ownerOf = (body: string): string => body.replace(/(\[\d+\]|\{[^/]*\})?\/$/, "");

/** The instance of the top level that it is, or is in. */
export const outermostOf = (instance: string): string => instance.split(/[[{/]/, 1)[0] as string;

export const idOf = (instance: string): string => instance.slice(bodyOf(instance).length).replace(/[#?].*$/, "");

/** The bodies that it is in, from the inside out. */
export function bodiesAround(instance: string): string[] {
  const body = bodyOf(instance);
  return body ? [body, ...bodiesAround(ownerOf(body))] : [];
}

export function findBody(definition: Definition, body: string): { graph: Graph; path: Path } | undefined {
  if (!body) return { graph: definition.graph, path: [] };
  const owner = ownerOf(body);
  const around = findBody(definition, bodyOf(owner));
  const branch = /\{([^/]*)\}\/$/.exec(body)?.[1];
  const graph = around?.graph.byId.get(idOf(owner))?.bodies.get(branch ?? "");
  const field = branch === undefined ? ["body"] : ["branches", branch];
  return around && graph && { graph, path: [...around.path, "steps", idOf(owner), ...field] };
}

export function findSite(definition: Definition, instance: string): Site | undefined {
  const body = findBody(definition, bodyOf(instance));
  const step = body?.graph.byId.get(idOf(instance));
  if (!body || !step) return undefined;
  const written = valueAt(definition.document, [...body.path, "steps", step.id]);
  return { step, written: written !== undefined && isObject(written) ? written : {} };
}
