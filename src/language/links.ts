/** Joins the steps of one graph by their dependencies and routing edges, and checks its shape. */
import { didYouMean } from "../values/text.ts";
import { spendOnLoad } from "../values/work.ts";
import { downstreamOf, type Graph, type Step } from "./definition.ts";
import type { Draft } from "./step.ts";

interface Node {
  draft: Draft;
  needs: Node[];
  dependents: Node[];
  routes: { target: Node; choice: boolean }[];
  isTarget: boolean;
}

/** A hint takes a look at every step, so a document with thousands of faults gets hints for the first. */
const MAX_HINTS = 100;

function resolve(drafts: Draft[]): Node[] {
  const nodes = drafts.map((draft): Node => ({ draft, needs: [], dependents: [], routes: [], isTarget: false }));
  const byId = new Map(nodes.map((node) => [node.draft.id, node]));
  let hints = 0;
  const unknown = (label: string, id: string): string =>
    `${label} names unknown step "${id}"${hints++ < MAX_HINTS ? didYouMean(id, byId.keys()) : ""}`;
  for (const node of nodes) {
    const { needs, routes, report } = node.draft;
    for (const [index, id] of needs.entries()) {
      const need = byId.get(id);
      if (!need) report.error(["depends_on", index], unknown("depends_on", id));
      else {
        node.needs.push(need);
        need.dependents.push(node);
      }
    }
    for (const { target: id, label, path, choice = false } of routes) {
      const target = byId.get(byId.get(id)?.draft.step?.guard?.id ?? id);
      if (!target) report.error(path, unknown(label, id));
      else if (target.draft.step?.kind.group === "start")
        report.error(path, `${label} cannot name the start node "${id}"`);
      else {
        node.routes.push({ target, choice });
        target.isTarget = true;
      }
    }
  }
  return nodes;
}

/** Strips the nodes with nothing left before them, again and again. */
function peel(nodes: Node[], before: "needs" | "dependents", after: "needs" | "dependents"): Node[] {
  const left = new Set(nodes);
  const counts = new Map(nodes.map((node) => [node, node[before].filter((other) => left.has(other)).length]));
  const free = nodes.filter((node) => !counts.get(node));
  for (const node of free) {
    left.delete(node);
    for (const next of node[after]) {
      counts.set(next, (counts.get(next) ?? 0) - 1);
      if (counts.get(next) === 0) free.push(next);
    }
  }
  return [...left];
}

function checkCycles(nodes: Node[]): void {
  const cycle = peel(peel(nodes, "needs", "dependents"), "dependents", "needs");
  cycle[0]?.draft.report.error(["depends_on"], `cycle among steps [${cycle.map(({ draft }) => draft.id).join(", ")}]`);
}

function reach(roots: Node[], reached = new Set<Node>()): Set<Node> {
  const queue = [...roots];
  for (const node of queue) {
    if (reached.has(node)) continue;
    reached.add(node);
    for (const dependent of node.dependents) queue.push(dependent);
    for (const { target } of node.routes) queue.push(target);
  }
  return reached;
}

/** The nodes in the order in which a run can first come to them. */
function walk(nodes: Node[], isBody: boolean): Set<Node> {
  if (isBody) {
    const free = nodes.filter(({ needs }) => !needs.length);
    const reached = reach(free.filter(({ isTarget }) => !isTarget));
    for (const node of free) reach([node], reached);
    return reached;
  }
  // A step that is already at fault counts as reached, so that one mistake gives one message.
  const inDoubt = new Set(nodes.flatMap(({ draft }) => draft.inDoubt));
  const isSound = ({ draft, needs }: Node): boolean =>
    needs.length === draft.needs.length && draft.step !== undefined && !inDoubt.has(draft.id);
  const orphans = nodes.filter((node) => !node.draft.isStart && !node.needs.length && !node.isTarget && isSound(node));
  for (const { draft } of orphans)
    draft.report.error([], "a non-start step must depend on something (unreachable root)", true);
  const reached = reach([...nodes.filter((node) => node.draft.isStart || !isSound(node)), ...orphans]);
  for (const node of nodes)
    if (!reached.has(node)) node.draft.report.error([], "not reachable from any start node", true);
  return reached;
}

const stepsOf = (nodes: Node[]): Step[] => nodes.flatMap(({ draft }) => draft.step ?? []);

export function link(drafts: Draft[], isBody: boolean): Graph {
  const nodes = resolve(drafts);
  checkCycles(nodes);
  for (const { draft, needs, dependents } of nodes) {
    if (draft.step) Object.assign(draft.step, { needs: stepsOf(needs), followers: stepsOf(dependents) });
  }
  const choosers = new Set<Step>();
  for (const { draft, routes } of walk(nodes, isBody)) {
    for (const { target: node, choice } of routes) {
      const [router, target] = [draft.step, node.draft.step];
      if (!router || !target) continue;
      const isDependent = target.needs.includes(router);
      // An edge that would close a cycle sends the run back, and nothing waits for it.
      const downstream = isDependent ? undefined : downstreamOf(target);
      spendOnLoad((downstream?.size ?? 0) / 4 + (target.needs.length + target.routers.length) / 256);
      if (downstream?.has(router)) continue;
      if (!target.routers.includes(router)) {
        target.routers.push(router);
        if (!isDependent) router.followers.push(target);
      }
      if (choice) choosers.add(router);
      target.routedOnly ||= choice || !target.needs.length;
    }
  }
  const steps = stepsOf(nodes);
  for (const [index, step] of steps.entries()) step.index = index;
  const sinks = stepsOf(nodes.filter(({ dependents }) => !dependents.length)).filter((step) => !choosers.has(step));
  return { steps, byId: new Map(steps.map((step) => [step.id, step])), sinks };
}
