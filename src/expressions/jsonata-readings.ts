/** Finds what a JSONata expression reads. */
import type { Reading } from "./expression.ts";
import type { Node } from "./jsonata-cost.ts";

/** Keys under which an expression is evaluated against the same input as its parent. */
const SAME_INPUT = ["lhs", "rhs", "expression", "expressions", "arguments", "condition", "then", "else", "body"];

/** The paths that start at the expression's own input. */
function pathsOf(node: unknown): Node[][] {
  if (Array.isArray(node)) return node.flatMap(pathsOf);
  if (typeof node !== "object" || node === null) return [];
  const { type, steps = [] } = node as Node;
  if (type === "name") return [[node as Node]];
  if (type === "path") return ["name", "variable"].includes(String(steps[0]?.type)) ? [steps] : pathsOf(steps[0]);
  return SAME_INPUT.flatMap((key) => pathsOf((node as Node)[key]));
}

const isVariable = (step: Node | undefined, name: string): boolean => step?.type === "variable" && step.value === name;

/** `$$` is the expression's input, wherever it stands. */
function pathsFromRoot(node: unknown, seen = new Set<unknown>()): Node[][] {
  if (typeof node !== "object" || node === null || seen.has(node)) return [];
  seen.add(node);
  const { type, steps = [] } = node as Node;
  const own = type === "path" && isVariable(steps[0], "$") ? [steps.slice(1)] : [];
  return [...own, ...Object.values(node).flatMap((child) => pathsFromRoot(child, seen))];
}

function keysOf(steps: Node[]): string[] {
  const end = steps.findIndex(({ type }) => type !== "name");
  return steps.slice(0, end < 0 ? undefined : end).map(({ value }) => String(value));
}

export const rootsOf = (tree: unknown): string[] => pathsOf(tree).flatMap((steps) => keysOf(steps).slice(0, 1));

export function readingsIn(tree: unknown): Reading[] {
  const own = pathsOf(tree).map((steps) => (isVariable(steps[0], "") ? steps.slice(1) : steps));
  return [...own, ...pathsFromRoot(tree)].map(keysOf).flatMap((keys) => (keys.length ? { keys } : []));
}
