/** Decides, before a retry starts, which steps of the ended run it may keep. It changes nothing. */
import { type Definition, downstreamOf, type Step } from "../../language/definition.ts";
import { type Bequest, barToRetrying, type RetryOrder, type RetryRefusal } from "../../protocol/retries.ts";
import { type HistoryEntry, isSettled, type StartRequest } from "../../protocol/runs.ts";
import type { PageReader } from "../../protocol/stored.ts";
import { didYouMean } from "../../values/text.ts";
import { Data } from "../data.ts";
import { prefixOf } from "../place.ts";
import { hasFailed } from "../scheduler.ts";
import type { RunState } from "../state.ts";
import { differAt, misfitOf } from "./fit.ts";
import { type Precedent, precedentsOf, shelve } from "./precedents.ts";
import { bodiesAround, bodyOf, findBody, findSite, idOf, isBody, outermostOf, ownerOf } from "./sites.ts";

export interface EndedRun {
  run: RunState;
  definition: Definition;
  history: AsyncIterable<HistoryEntry> | Iterable<HistoryEntry>;
  readPage: PageReader;
}

export type Plan = { request: StartRequest; bequest: Bequest };

type Precedents = Map<string, Precedent>;

const unfit = (message: string): RetryRefusal => ({ refused: "unfit", message });

const topLevelOf = (precedents: Precedents): Precedent[] =>
  [...precedents.values()].filter(({ instance }) => !bodyOf(instance));

/** The latest step whose failure was routed to this `finish`, which the step's success would not have led to. */
function failureBehind(finish: Step, { graph }: Definition, precedents: Precedents): string | undefined {
  const failure = topLevelOf(precedents).findLast(({ instance, outcome }) => {
    const [step, handler] = [graph.byId.get(idOf(instance)), graph.byId.get(outcome?.goto ?? "")];
    if (!step || !handler || !outcome || !hasFailed(outcome)) return false;
    const others = step.followers.filter((other) => other !== (handler.guard ?? handler) && !other.routedOnly);
    return downstreamOf(handler).has(finish) && !others.some((other) => downstreamOf(other).has(finish));
  });
  return failure && idOf(failure.instance);
}

/** Null if the run only has to go on with what it left unfinished. */
function chooseFrom(
  { run, definition: pinned }: EndedRun,
  definition: Definition,
  precedents: Precedents,
  from: string | undefined,
): string | null | RetryRefusal {
  const states = run.scopes[""]?.steps ?? [];
  if (from === undefined) {
    const finish = pinned.graph.steps.find(
      ({ kind, index }) => kind.name === "finish" && states[index]?.status === "done",
    );
    if (!finish) return null;
    const message = `the run reached its finish "${finish.id}", and no failed step led there; name a step to retry from`;
    return failureBehind(finish, pinned, precedents) ?? { refused: "conflict", message };
  }
  const ids = new Set([...definition.graph.byId.keys(), ...pinned.graph.byId.keys()]);
  const outer = from.split(/[[{.]/, 1)[0] ?? "";
  if (!ids.has(from))
    return unfit(
      pinned.graph.byId.get(outer)?.bodies.size
        ? `"${from}" is not a step of the top level; retry from "${outer}"`
        : `workflow "${run.workflow}" has no step "${from}"${didYouMean(from, ids)}`,
    );
  const wasReached = topLevelOf(precedents).some(({ instance }) => idOf(instance) === from);
  return wasReached || !pinned.graph.byId.has(from) ? from : unfit(`the run never came to step "${from}"`);
}

/** Forgets the step's last pass and all that followed from it. An unfinished container keeps its finished bodies. */
function goBackTo(from: string, definitions: Definition[], precedents: Precedents): void {
  const roots = definitions.flatMap(({ graph }) => graph.byId.get(from) ?? []).map((step) => step.guard ?? step);
  const following = new Set(roots.flatMap((root) => [...downstreamOf(root)].map(({ id }) => id)));
  const top = topLevelOf(precedents);
  const lastOf = (id?: string): Precedent | undefined => top.findLast(({ instance }) => idOf(instance) === id);
  const since = lastOf(roots[0]?.id)?.order ?? 0;
  const again = top.filter(
    ({ instance, order }) => order >= since && (following.has(idOf(instance)) || /#|\?(?!1$)/.test(instance)),
  );
  const whole = new Set(again.map(({ instance }) => instance));
  const chosen = lastOf(from);
  if (chosen && chosen.outcome?.status !== "done") whole.delete(chosen.instance);
  const within = [...precedents.values()].filter(({ instance }) => whole.has(outermostOf(instance)));
  for (const precedent of [...again, ...within])
    Object.assign(precedent, { outcome: undefined, sinks: undefined, rendersAgain: precedent.items && true });
}

/** The failures whose edges led nowhere, and so ended their body or the run after all. Its error then names them. */
function fatalOf(precedents: Precedents, { error }: RunState): Set<Precedent> {
  const lastPasses = new Map([...precedents.values()].map((precedent) => [prefixOf(precedent.instance), precedent]));
  const isFatal = ([id, { instance }]: [string, Precedent]): boolean => {
    const owner = precedents.get(ownerOf(bodyOf(instance)))?.outcome;
    return [error, owner?.error].some((text) => text?.includes(`step "${id}" `));
  };
  return new Set([...lastPasses].filter(isFatal).map(([, precedent]) => precedent));
}

/** A failure stands if the workflow dealt with it: by an edge, or in a container that succeeded all the same. */
function dropUnfinished(precedents: Precedents, fatal: Set<Precedent>, definition: Definition): void {
  for (const precedent of precedents.values()) {
    const { instance, outcome } = precedent;
    if (!outcome) continue;
    const owner = precedents.get(ownerOf(bodyOf(instance)))?.outcome;
    const isRouted = outcome.goto !== undefined && !fatal.has(precedent);
    const isDealtWith = isRouted || (owner?.status === "done" && owner.error === undefined);
    const isOver = isSettled(outcome.status) && outcome.status !== "cancelled" && (isDealtWith || !hasFailed(outcome));
    if (!isOver || findSite(definition, instance)?.step.kind.name === "finish") precedent.outcome = undefined;
  }
}

/** A guard that has been rewritten is asked again, but not in a body that is finished. */
function dropOldDeclines(precedents: Precedents, pinned: Definition, latest: Definition): void {
  for (const precedent of precedents.values()) {
    const { instance } = precedent;
    if (!instance.includes("?") || precedents.get(bodyOf(instance))?.sinks) continue;
    const [was, is] = [findSite(pinned, instance), findSite(latest, instance)];
    if (was && is && differAt(was, is, ["when"])) precedent.outcome = undefined;
  }
}

/** Notes the bodies that came to their end and have nothing to run again. */
function markFinished(precedents: Precedents, definition: Definition): void {
  const steps = [...precedents.values()].filter(({ instance }) => !isBody(instance));
  const broken = new Set(steps.flatMap(({ instance, outcome }) => (outcome ? [] : bodiesAround(instance))));
  for (const body of broken) precedents.delete(body);
  for (const { instance, order, ranIn, keyedIn } of steps) {
    const body = bodyOf(instance);
    if (!body || broken.has(body)) continue;
    const known = precedents.get(body);
    const sinks = known?.sinks ?? findBody(definition, body)?.graph.sinks.map(({ id }) => id) ?? [];
    const ended = sinks.map((id) => (precedents.get(body + id) ?? precedents.get(`${body}${id}?1`))?.outcome);
    if (precedents.get(ownerOf(body))?.outcome || ended.every(Boolean))
      precedents.set(body, { instance: body, order, ranIn: Math.max(ranIn, known?.ranIn ?? 0), keyedIn, sinks });
  }
  for (const precedent of steps) {
    if (!precedent.items) continue;
    let count = 0;
    while (precedents.get(`${precedent.instance}[${count}]/`)?.sinks) count++;
    precedent.finished = count;
  }
}

/** The steps that were done, and the containers that they are in. */
function keptOf(precedents: Precedents): Precedent[] {
  const isOutdated = ({ instance, ranIn }: Precedent): boolean =>
    bodiesAround(instance).some((body) => ranIn < (precedents.get(ownerOf(body))?.keyedIn ?? 0));
  const steps = [...precedents.values()].filter((precedent) => precedent.outcome?.attempt && !isOutdated(precedent));
  const owners = new Set(steps.flatMap(({ instance }) => bodiesAround(instance).map(ownerOf)));
  return [...[...owners].flatMap((owner) => precedents.get(owner) ?? []), ...steps];
}

function pagesOf({ outcome, items }: Precedent): string[] {
  const values = [outcome?.output, outcome?.shown].flatMap((stored) => (stored && "page" in stored ? stored.page : []));
  return [...values, ...(items?.pages.map(([page]) => page) ?? [])];
}

/** `definition` is the one that the new run goes by. */
export async function planRetry(
  ended: EndedRun,
  definition: Definition,
  order: RetryOrder,
): Promise<Plan | RetryRefusal> {
  const { run, definition: pinned } = ended;
  const bar = barToRetrying(run);
  if (bar) return { refused: "conflict", message: bar };
  const data = new Data(ended.readPage, run.settings.inlineMaxBytes);
  const { precedents, undone } = await precedentsOf(run, ended.history, data);
  if (!precedents.has(run.start))
    return { refused: "conflict", message: "the run's history is from a release that kept too little for a retry" };
  const from = chooseFrom(ended, definition, precedents, order.from);
  if (from !== null && typeof from !== "string") return from;

  const generation = (run.inheritance?.generation ?? 0) + 1;
  const fatal = fatalOf(precedents, run);
  if (from !== null) goBackTo(from, [definition, pinned], precedents);
  dropUnfinished(precedents, fatal, pinned);
  for (const instance of undone) {
    const precedent = precedents.get(instance);
    if (precedent) Object.assign(precedent, { outcome: undefined, items: undefined, keyedIn: generation });
  }
  markFinished(precedents, pinned);

  if (definition.hash !== pinned.hash) {
    if (!definition.starts.some(({ id }) => id === run.start))
      return unfit(`the latest definition does not fit the kept step "${run.start}": it has no such start`);
    dropOldDeclines(precedents, pinned, definition);
    const kept = keptOf(precedents).filter(({ instance }) => instance !== run.start);
    const misfit = await misfitOf(kept, pinned, definition, data);
    if (misfit) return unfit(misfit);
    const mismatch = definition.inputs?.mismatch(await data.load(() => data.read(run.inputs)), "inputs");
    if (mismatch) return unfit(`the latest definition does not take the inputs of start "${run.start}": ${mismatch}`);
  }

  const { shelves, pages } = shelve(precedents.values());
  const { id: of, start, key, principal, lineage, inputs } = run;
  const payload = run.scopes[""]?.steps.find(({ id }) => id === start)?.output;
  const own = [inputs, payload].flatMap((stored) => (stored && "page" in stored ? stored.page : []));
  const copies = [...new Set([...own, ...[...precedents.values()].flatMap(pagesOf)])];
  const { id, hash, by, settings } = order;
  const retry = { of, by: by.id, inputs, payload, generation, origin: run.inheritance?.origin ?? of, shelves };
  // The run stays its principal's, so an operator's retry lends it no rights.
  const actor = by.id === principal ? by : run.actor;
  const request = { id, hash, start, payload: null, inputs: null, key, principal, actor, lineage, settings, retry };
  return { request: { ...request, parentSpan: order.parentSpan }, bequest: { from: of, copies, pages } };
}
