/** The deployment that one test has to itself: the production engine and keepers, on the virtual clock. */

import { runSettingsOf } from "../config/settings.ts";
import { attemptOf, prefixOf } from "../engine/place.ts";
import { type Definition, everyStepOf, type Step } from "../language/definition.ts";
import { recompile } from "../language/workflow.ts";
import type { CallRequest } from "../protocol/calls.ts";
import { type Answer, Simulation } from "../simulation/simulation.ts";
import type { VirtualRun } from "../simulation/virtual-run.ts";
import { type Json, valueAt } from "../values/json.ts";
import { formatSecretReference, SecretText } from "../values/secret-text.ts";
import { answerOf, isMocked, type Mock, standInFor } from "./mocks.ts";
import type { Attempt } from "./schema.ts";
import type { Suite, Test } from "./suite.ts";
import { covers, siteOf } from "./targets.ts";

/** Ends a test at once. Its message is all that the user needs. */
export class TestFailure extends Error {}
export class UnmockedCall extends TestFailure {}

/** A condition may poll for ever. This many turns in which no step begins are taken for that. */
const IDLE_TURNS = 50_000;

const withSecretsNamed = (_key: string, value: unknown): unknown =>
  value instanceof SecretText
    ? value.parts.map((part) => (typeof part === "string" ? part : formatSecretReference(part))).join("")
    : value;

/** Nothing is left for it to do but to remind people of gates that never close. */
function onlyReminds({ hasEnded, state, openGates }: VirtualRun): boolean {
  const tickets = new Set(openGates.map(({ ticket }) => ticket));
  const isReminder = (timer: (typeof state.timers)[number]): boolean =>
    timer.purpose === "wake" && tickets.has(timer.ticket);
  return hasEnded || (state.status !== "running" && state.timers.every(isReminder));
}

export class Stage {
  readonly simulation: Simulation;
  /** By `<run id> <scoped id>`: a step's fields, as it last rendered them. */
  readonly fields = new Map<string, Json>();
  readonly #steps = new Map<string, Step>();
  /** By the same key: how many attempts its mock has answered. */
  readonly #answered = new Map<string, number>();
  #hasMailed = false;

  constructor(
    private readonly suite: Suite,
    private readonly test: Test,
  ) {
    const { config } = suite.configuration;
    this.simulation = new Simulation({
      now: Date.parse(test.now),
      settings: runSettingsOf(config),
      streams: config.streams,
      subagents: config.subagents,
      toolServers: config.mcp.servers.map(({ name, ns }) => ({ name, ns })),
      answer: (request) => this.#answer(request),
    });
  }

  /** Gives the workflow under test. No trigger is armed. */
  async open(): Promise<Definition> {
    const { configuration, tested } = this.suite;
    const definitions = configuration.workflows.map(({ definition }) => this.#cast(definition));
    await this.simulation.configure(definitions, false);
    return this.simulation.world.definitions.get(tested.definition.hash) as Definition;
  }

  runsOf(workflow: string): VirtualRun[] {
    return [...this.simulation.runs.values()].filter(({ state }) => state.workflow === workflow);
  }

  /** Lets time pass until `find` gives something, `run` ends, or only an outsider can move it. */
  async advance<Found>(run: VirtualRun, find: () => Found | undefined): Promise<Found | undefined> {
    const { world, runs } = this.simulation;
    let begun = -1;
    for (let turn = 1; ; turn++) {
      await world.runFor(0);
      const found = find();
      if (found !== undefined || run.hasEnded) return found;
      if (this.#hasMailed && [...runs.values()].every(onlyReminds)) return undefined;
      this.#hasMailed = false;
      if (turn % IDLE_TURNS === 0) {
        const before = begun;
        begun = [...runs.values()].reduce((sum, { state }) => sum + state.executions, 0);
        if (begun === before) return undefined;
      }
      if (!(await world.step())) return undefined;
    }
  }

  /** A copy whose mocked steps have stand-ins, and whose steps show their fields if the test asks about them. */
  #cast(original: Definition): Definition {
    const { mocks, expectedSteps } = this.test;
    const sitesIn = (named: Pick<Mock, "target">[]): Set<string> =>
      new Set(named.flatMap(({ target }) => (target.workflow === original.name ? target.step.site : [])));
    const [mocked, watched] = [sitesIn(mocks), sitesIn(expectedSteps.filter(({ expected }) => expected.fields))];
    // These need a mock too: a subagent's run asks a model, and with no configuration there is no child or tool.
    const indirect = ["subagent", ...(this.suite.isAlone ? ["workflow", "tool"] : [])];
    for (const { kind, site } of everyStepOf(original.graph)) if (indirect.includes(kind.name)) mocked.add(site);
    const definition = mocked.size || watched.size ? recompile(original.document, original.hash) : original;
    for (const step of everyStepOf(definition.graph)) {
      this.#steps.set(`${original.name}/${step.site}`, step);
      if (mocked.has(step.site)) step.kind = standInFor(step.kind);
      if (!watched.has(step.site)) continue;
      step.fields.onRender = (fields, { names }) => {
        const key = `${valueAt(names, ["env", "run"])} ${valueAt(names, ["env", "step"])}`;
        this.fields.set(key, JSON.parse(JSON.stringify(fields, withSecretsNamed)));
      };
    }
    return definition;
  }

  #answer({ run, ticket, call }: CallRequest): Answer {
    const workflow = this.simulation.runs.get(run)?.state.workflow ?? "";
    const instance = prefixOf(attemptOf(ticket));
    const { kind } = this.#steps.get(`${workflow}/${siteOf(instance)}`) as Step;
    const mock = this.test.mocks.find(({ target }) => target.workflow === workflow && covers(target, instance));
    if (mock && isMocked(call)) return answerOf(kind, this.#nextAttempt(mock, run, instance));
    // What becomes of a gate's mail, or of a forwarded event, makes no difference to the run.
    if (call.type === "mail" && kind.onVotes) {
      this.#hasMailed = true;
      const accepted = call.to.map(({ address }) => address);
      return { result: { type: "reply", value: { message_id: `<${call.id}@stepwell.test>`, accepted } } };
    }
    if (kind.name === "emit" && !isMocked(call))
      return { result: { type: "reply", value: { status: 200, headers: {}, body: "" } } };
    const owner = workflow === this.suite.tested.definition.name ? "" : `${workflow}/`;
    throw new UnmockedCall(
      `step "${owner}${instance}" (${kind.name}) calls out and has no mock; ` +
        `add mock: {${JSON.stringify(owner + siteOf(instance))}: {output: …}}`,
    );
  }

  /** Each element of a fan-out starts the list anew. The passes of a loop go on in it. The last entry repeats. */
  #nextAttempt({ target, attempts }: Mock, run: string, instance: string): Attempt {
    const isPass = (at: number): boolean =>
      this.#steps.get(`${target.workflow}/${siteOf(instance.slice(0, at))}`)?.kind.name === "iterate";
    const key = `${run} ${target.id} ${instance.replaceAll(/\[\d+\]/g, (slot, at) => (isPass(at) ? "" : slot))}`;
    const answered = this.#answered.get(key) ?? 0;
    this.#answered.set(key, answered + 1);
    return attempts[Math.min(answered, attempts.length - 1)] as Attempt;
  }
}
