/**
 * How a test names a step: `pay`; `each.get` for a body's step, or just `get` if no other has that id;
 * `each[3].get` for one instance; and `child/pay` for a step of another workflow.
 */
import { type Definition, everyStepOf, type Step } from "../language/definition.ts";
import { didYouMean } from "../values/text.ts";
import type { Project } from "./project.ts";

export interface Target {
  /** As the test has it. */
  name: string;
  workflow: string;
  step: Step;
  /** Its scoped id, with the numbers that the test gives. */
  id: string;
}

export const siteOf = (id: string): string => id.replaceAll(/\[\d+\]/g, "");

/** A level without a number stands for each of its instances. */
export function covers({ id, step }: Target, instance: string): boolean {
  const levels = instance.split(".");
  const fits = (level: string, index: number): boolean => !level.includes("[") || level === levels[index];
  return siteOf(instance) === step.site && id.split(".").every(fits);
}

export function findWorkflow({ configuration }: Project, name: string): Definition | string {
  const definitions = configuration.workflows.map(({ definition }) => definition);
  const names = definitions.map((definition) => definition.name);
  const found = definitions.find((definition) => definition.name === name);
  return found ?? `the configuration has no workflow "${name}"${didYouMean(name, names)}`;
}

/** Text if there is none. */
export function findTarget(project: Project, name: string): Target | string {
  const slash = name.indexOf("/");
  const definition = slash < 0 ? project.tested.definition : findWorkflow(project, name.slice(0, slash));
  if (typeof definition === "string") return definition;
  const written = name.slice(slash + 1);
  const steps = everyStepOf(definition.graph);
  const exact = steps.find(({ site }) => site === siteOf(written));
  const [step, another] = exact ? [exact] : steps.filter(({ id }) => id === written);
  if (step && another) return `"${name}" may be "${step.site}" or "${another.site}"; say which`;
  if (step) return { name, workflow: definition.name, step, id: exact ? written : step.site };
  const names = steps.flatMap(({ site, id }) => [site, id]);
  return `workflow "${definition.name}" has no step "${written}"${didYouMean(siteOf(written), names)}`;
}
