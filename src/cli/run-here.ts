/** Carries out `stepwell run` once its file and inputs are known to be sound. */
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { FastifyInstance } from "fastify";
import type { Logger } from "pino";
import { artifactOf } from "../client/artifacts.ts";
import type { RunEventRecord } from "../client/events.ts";
import type { DataFolder } from "../embedded/data-folder.ts";
import type { EmbeddedRestate } from "../embedded/server.ts";
import { everyStepOf, opensGates } from "../language/definition.ts";
import { getArtifact } from "../operations/artifacts.ts";
import { answerGate, getGate } from "../operations/gates.ts";
import { watchRun } from "../operations/history.ts";
import type { RunRecord } from "../operations/records.ts";
import { isOutage, Refusal } from "../operations/refusal.ts";
import { cancelRun, getRun } from "../operations/runs.ts";
import { startRun } from "../operations/starting.ts";
import { hasEnded } from "../protocol/runs.ts";
import { fingerprint } from "../values/json.ts";
import { sha256 } from "../values/text.ts";
import { exitCodeAfter } from "./exit.ts";
import { conclude, type Followed, follow } from "./following.ts";
import type { RunOrder } from "./run-order.ts";
import { OPERATOR, Stack } from "./stack.ts";
import { canAsk } from "./terminal/asking.ts";
import { suggesting } from "./terminal/commands.ts";
import { Progress } from "./terminal/progress.ts";

const PORT_FILE = "gateway-port";
const RETRY_MS = 200;
const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

const nextSignal = (): Promise<NodeJS.Signals> =>
  Promise.race(STOP_SIGNALS.map((signal) => once(process, signal).then(() => signal)));

const unlessConflict = (error: unknown): undefined => {
  if (!(error instanceof Refusal && error.reason === "conflict")) throw error;
};

class RunHere {
  readonly #progress = new Progress("Starting Restate");
  readonly #leaving = new AbortController();
  readonly #folder: DataFolder;
  /** Holds the idempotency key of this command's run until its result is printed, so the same command finds it again. */
  readonly #keyFile: string;
  #run?: RunRecord;
  #gateway?: Promise<FastifyInstance>;

  constructor(
    private readonly stack: Stack,
    private readonly order: RunOrder,
    private readonly log: Logger,
  ) {
    this.#folder = stack.folder as DataFolder;
    this.#keyFile = `unfinished-${sha256(fingerprint([order.definition.name, order.inputs ?? {}])).slice(0, 32)}`;
  }

  async carryOut(): Promise<number> {
    const { deployment } = this.stack;
    const steps = this.order.configuration.workflows.flatMap(({ definition }) => everyStepOf(definition.graph));
    // A run pins the address that its steps' URLs begin with.
    if (steps.some((step) => step.callback || opensGates(step))) await this.#openGateway();
    await this.stack.start();
    const { id } = await this.#begin();
    const followed = this.#followed(id);
    if (steps.some(({ kind }) => kind.form === "signal"))
      this.#progress.say(`To send it a signal: ${(await followed.reach())("signal", "NAME", "--run", id)}`);
    await follow(followed, this.#progress, { asks: canAsk() });
    const run = await this.#persist(() => getRun(deployment, OPERATOR, id));
    this.#leaving.signal.throwIfAborted();
    const artifact = artifactOf(run);
    const output =
      artifact && JSON.parse((await this.#persist(() => getArtifact(deployment, OPERATOR, artifact))).text);
    const code = conclude(run, artifact ? output : run.output);
    this.#folder.remove(this.#keyFile);
    return code;
  }

  /** A run with a data folder is left to be carried on. One without is cancelled, unless a second signal comes. */
  async interrupted(signal: NodeJS.Signals): Promise<number> {
    if (this.order.dataDir === undefined && this.#run) {
      const cancelling = cancelRun(this.stack.deployment, OPERATOR, this.#run.id, {
        reason: `interrupted by ${signal}`,
      });
      // If the run does not hear of it, the next signal still ends the process.
      cancelling.catch(() => {});
      return exitCodeAfter(await nextSignal());
    }
    const kept = "The run is kept: the same command carries it on, and with --fresh starts again.";
    this.#progress.say(this.#run ? `Stopped. ${kept}` : "Stopped.");
    return exitCodeAfter(signal);
  }

  async close(): Promise<void> {
    this.#leaving.abort();
    this.#progress.close();
    await this.#gateway?.then(
      (gateway) => gateway.close(),
      () => {},
    );
  }

  async #begin(): Promise<RunRecord> {
    const { definition, start, inputs, fresh } = this.order;
    const { deployment } = this.stack;
    const startWith = (idempotencyKey: string): Promise<RunRecord> =>
      this.#persist(() => startRun(deployment, OPERATOR, { workflow: definition.name, start, inputs, idempotencyKey }));
    const earlierKey = this.#folder.read(this.#keyFile);
    let run = earlierKey === undefined ? undefined : await startWith(earlierKey);
    if (run && fresh) {
      await cancelRun(deployment, OPERATOR, run.id, { reason: "replaced by a fresh run" }).catch(unlessConflict);
      run = undefined;
    }
    const edited = run && run.hash !== definition.hash && !hasEnded(run.status);
    const note = edited ? ", with the definition that it began with; --fresh starts again" : "";
    const verb = run ? "Carrying on" : "Started";
    this.#run = run ?? (await startWith(this.#folder.write(this.#keyFile, randomUUID())));
    this.#progress.say(`${verb} run ${this.#run.id} of ${this.#progress.style("bold", definition.name)}${note}.`);
    return this.#run;
  }

  /** On the port that it had before, if that is free, so that the URLs of a run that is carried on still work. */
  #openGateway(): Promise<FastifyInstance> {
    const open = async (port: number): Promise<FastifyInstance> => {
      const { openGateway } = await import("./listening.ts");
      const gateway = await openGateway(this.stack, { host: "127.0.0.1", port }, this.log);
      this.#folder.write(PORT_FILE, String((gateway.server.address() as AddressInfo).port));
      return gateway;
    };
    this.#gateway ??= open(Number(this.#folder.read(PORT_FILE) ?? 0)).catch(() => open(0));
    return this.#gateway;
  }

  #followed(id: string): Followed {
    const { deployment } = this.stack;
    return {
      id,
      events: this.#events(id, this.#leaving.signal),
      eventsOf: (child, signal) => this.#events(child, signal),
      openGate: (gate) => this.#persist(() => getGate(deployment, OPERATOR, gate)).catch(unlessConflict),
      answer: (gate, answer) => answerGate(deployment, OPERATOR, gate, answer),
      reach: async () => {
        await this.#openGateway();
        return suggesting({ dataDir: this.#folder.path });
      },
    };
  }

  async *#events(id: string, signal: AbortSignal): AsyncGenerator<RunEventRecord> {
    for (let after = 0; ; await sleep(RETRY_MS, undefined, { signal })) {
      try {
        for await (const event of (await watchRun(this.stack.deployment, OPERATOR, id, { after, signal })) ?? []) {
          if (!event) continue;
          after = event.seq;
          yield event as unknown as RunEventRecord;
        }
        return;
      } catch (error) {
        if (!isOutage(error)) throw error;
      }
    }
  }

  /** An embedded server that dies is started again, and the run goes on. */
  async #persist<Result>(operation: () => Promise<Result>): Promise<Result> {
    for (; ; await sleep(RETRY_MS, undefined, this.#leaving)) {
      try {
        return await operation();
      } catch (error) {
        if (!isOutage(error)) throw error;
      }
    }
  }
}

export async function runHere(order: RunOrder, log: Logger, embedded?: EmbeddedRestate): Promise<number> {
  const { configuration, dataDir } = order;
  const signalled = nextSignal();
  const stack = await Stack.prepare(configuration, { dataDir, embedded, role: "all", log, withOperator: true });
  const here = new RunHere(stack, order, log);
  try {
    // The stack has begun to start by the time that `failure` is read.
    return await Promise.race([here.carryOut(), signalled.then((signal) => here.interrupted(signal)), stack.failure]);
  } finally {
    await here.close();
    await stack.stop(dataDir === undefined);
  }
}
