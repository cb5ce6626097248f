/** A test file becomes tests whose names all lead somewhere, or a list of all that is wrong with it. */
import { Report } from "../language/report.ts";
import type { Diagnostic, Source } from "../language/source.ts";
import { findStart } from "../language/starts.ts";
import type { Principal } from "../protocol/principals.ts";
import { isObject, type JsonObject, type Path } from "../values/json.ts";
import { check } from "../values/shapes.ts";
import { didYouMean, messageOf } from "../values/text.ts";
import { checkMock, type Mock } from "./mocks.ts";
import type { Project, Projects } from "./project.ts";
import { checkEvent, type ScriptedEvent, type StepExpectation, testFile, type WrittenTest } from "./schema.ts";
import { findTarget, findWorkflow, type Target } from "./targets.ts";

/** `actor` is there if `by` is one of the configuration's principals. */
export type Cue = { event: ScriptedEvent; target?: Target; actor?: Principal };

export interface Test extends Omit<WrittenTest, "mock" | "events"> {
  start: string;
  actor?: Principal;
  /** The first that covers an instance answers for it. */
  mocks: Mock[];
  /** The instances that its own mocks name by number. Only a run shows whether they exist. */
  numbered: Target[];
  cues: Cue[];
  expectedSteps: { target: Target; expected: StepExpectation }[];
}

export type Suite = Project & { source: Source; tests: Test[] };

/** Which steps take each event that names one. */
const TAKERS: Record<string, { what: string; takes(step: Target["step"]): boolean }> = {
  approve: { what: "an approval", takes: ({ kind }) => kind.onVotes !== undefined && kind.name !== "human" },
  deny: { what: "an approval", takes: ({ kind }) => kind.onVotes !== undefined && kind.name !== "human" },
  answer: { what: "a human step", takes: ({ kind }) => kind.name === "human" },
  callback: { what: "a step that waits for a webhook", takes: ({ callback }) => callback !== undefined },
  resume: { what: "a pause", takes: ({ kind }) => kind.name === "pause" },
};

function targetAt(path: Path, name: string, project: Project, report: Report): Target | undefined {
  const target = findTarget(project, name);
  return typeof target === "string" ? void report.error(path, target, path.at(-1) === name) : target;
}

function actorAt(path: Path, id: string | undefined, project: Project, report: Report): Principal | undefined {
  const { principals } = project.configuration.config;
  if (id === undefined || !principals.length) return undefined;
  const { token: _, ...found } = principals.find((principal) => principal.id === id) ?? { token: [] };
  if ("id" in found) return found as Principal;
  const ids = principals.map((principal) => principal.id);
  report.error(path, `the configuration has no principal "${id}"${didYouMean(id, ids)}`);
}

/** Those for one instance come before those for all. */
function mocksOf(written: WrittenTest["mock"], project: Project, report: Report): Mock[] {
  const mocks = Object.entries(written ?? {}).flatMap(([name, attempts]) => {
    const target = targetAt(["mock", name], name, project, report);
    if (target) report.within(["mock", name], `the mock of "${name}"`).add(checkMock({ target, attempts }));
    return target ? { target, attempts } : [];
  });
  const numbersIn = ({ target }: Mock): number => target.id.split("[").length;
  return mocks.sort((a, b) => numbersIn(b) - numbersIn(a));
}

function cueOf(written: JsonObject, project: Project, report: Report): Cue[] {
  const { value: event, findings } = checkEvent(written);
  report.add(findings);
  if (!event) return [];
  const receiver = "signal" in event && event.workflow && findWorkflow(project, event.workflow);
  if (typeof receiver === "string") report.error(["workflow"], receiver);
  const [verb, taker] = Object.entries(TAKERS).find(([verb]) => verb in event) ?? [];
  if (!verb || !taker) return [{ event }];
  const target = targetAt([verb], String(written[verb]), project, report);
  if (target && !taker.takes(target.step))
    report.error([verb], `${verb} is for ${taker.what}, and step "${target.name}" is of kind ${target.step.kind.name}`);
  return [{ event, target, actor: actorAt(["by"], "by" in event ? event.by : undefined, project, report) }];
}

function testOf({ mock, events, ...written }: WrittenTest, shared: Mock[], project: Project, report: Report): Test {
  let start = "";
  try {
    start = findStart(project.tested.definition, written.start).id;
  } catch (error) {
    report.error(["start"], messageOf(error));
  }
  const expectedSteps = Object.entries(written.expect.steps).flatMap(([name, expected]) => {
    const target = targetAt(["expect", "steps", name], name, project, report);
    return target ? { target, expected: typeof expected === "string" ? { status: expected } : expected } : [];
  });
  const own = mocksOf(mock, project, report);
  return {
    ...written,
    start,
    actor: actorAt(["principal"], written.principal, project, report),
    mocks: [...own, ...shared],
    numbered: own.flatMap(({ target }) => (target.id === target.step.site ? [] : target)),
    cues: (events ?? []).flatMap((event, index) => cueOf(event, project, report.within(["events", index]))),
    expectedSteps,
  };
}

function suiteOf(source: Source, projects: Projects, report: Report): Suite | undefined {
  if (isObject(source.value) && ("steps" in source.value || "workflows" in source.value))
    return void report.error([], "this is not a test file; name one that ends in .test.yaml, or a folder");
  const { value: file, findings } = check(testFile, source.value, "a test file");
  report.add(findings);
  const project = file && projects.find(source.file, file, report);
  if (!file || !project) return undefined;
  const shared = mocksOf(file.mock, project, report);
  const tests = file.tests.map((test, index) => testOf(test, shared, project, report.within(["tests", index])));
  return { ...project, source, tests };
}

/** The faults of its workflow and of its configuration are among those of `projects`. */
export function loadSuite(source: Source, projects: Projects): { suite?: Suite; diagnostics: Diagnostic[] } {
  const report = new Report({});
  const suite = source.value === undefined ? undefined : suiteOf(source, projects, report);
  const diagnostics = [...source.faults, ...source.diagnose(report.problems)];
  return { suite: diagnostics.length ? undefined : suite, diagnostics };
}
