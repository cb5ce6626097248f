/** One chaos run: rounds of new jobs, each broken off by kills, and then the record for the checker. */
import { on } from "node:events";
import { cpSync, rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { aftermath } from "./aftermath.js";
import { Client, until } from "./client.js";
import { Jobs, KINDS } from "./jobs.js";
import { prepareLayout } from "./layout.js";
import { randomFor } from "./random.js";
import { startRemote } from "./remote.js";
import { configurationFor } from "./workflows.js";

const PATIENCE_MS = 300_000;
/** A call that is on its way at a kill, or whose sender has yet to notice, arrives within this time. */
const NOTICE_MS = 2000;

const within = (ms, promise) => Promise.race([promise.then(() => true), sleep(ms, false)]);

/** The first round takes one of each tier, and each later one a chosen few. */
function planRounds(seed, tiers, kills) {
  const { below, pick } = randomFor(seed, "rounds");
  const rounds = [];
  for (let left = kills; left > 0; ) {
    const chosen = tiers.filter(() => !rounds.length || below(5) < 2).slice(0, left);
    if (chosen.length) rounds.push({ victims: chosen.map(pick), atCall: 1 + below(30), downMs: below(1500) });
    left -= chosen.length;
  }
  return rounds;
}

export class Trial {
  #crashes = [];
  #working = new Set();

  constructor(options, folder) {
    Object.assign(this, { options, folder });
  }

  async run() {
    const { seed, layout, runs, kills, drain, plant } = this.options;
    this.remote = await startRemote(seed);
    const onNewLeader = () => {
      // A partition that moves to another node drops its connections to the services, as a crash does.
      if (layout === "cluster") this.#noteCrash("leader", Date.now() - NOTICE_MS);
    };
    const config = configurationFor(this.remote.url);
    const { tiers, gatewayUrls, adminUrl } = await prepareLayout(layout, this.folder, config, onNewLeader);
    this.members = Object.values(tiers).flat();
    this.client = new Client(gatewayUrls);
    this.jobs = new Jobs(this.client, this.remote);
    await this.#start(this.members);
    if (plant) await this.#whileDown(tiers.restate, (data) => cpSync(data, `${data}.old`, { recursive: true }));

    const rounds = planRounds(seed, drain ? [tiers.gateway, tiers.services] : Object.values(tiers), kills);
    for (const [at, round] of rounds.entries()) {
      const [first, next] = [at, at + 1].map((done) => Math.round((runs * done) / rounds.length));
      // A backlog would leave the later kills nothing new to hit.
      await until("the earlier rounds", () => this.#working.size <= 2 * (next - first));
      for (let number = first; number < next; number++) this.#begin(number);
      await this.#strike(round, `probe-${at}`);
      console.log(`round ${at + 1} of ${rounds.length}: ${round.victims.map(({ name }) => name).join(", ")}`);
    }
    await within(PATIENCE_MS, Promise.all(this.#working));
    if (plant) await this.#whileDown(tiers.restate, rollBack);

    const calmAt = Date.now();
    const hasTicked = () => this.remote.calls.some(({ job }) => Number(/^tick-(\d+)/.exec(job)?.[1]) > calmAt);
    await until("the schedule", hasTicked);
    await this.client.insist("/v1/workflows/tick/disarm", {});
    const rest = await aftermath({ client: this.client, adminUrl, patienceMs: PATIENCE_MS / 3 });
    this.jobs.expectTicks(calmAt);
    await Promise.all(this.members.map((member) => member.end("SIGKILL")));
    const { jobs, remote, client } = this;
    return { ...rest, jobs: jobs.all, calls: remote.calls, crashes: this.#crashes, faults: client.faults };
  }

  #begin(number) {
    const { below } = randomFor(this.options.seed, number);
    const kind = Object.keys(KINDS)[number % Object.keys(KINDS).length];
    const work = sleep(below(1500))
      .then(() => this.#play(kind, `${kind}-${number}`, below(1000)))
      .then(() => this.#working.delete(work));
    this.#working.add(work);
  }

  async #play(kind, name, n) {
    const { run } = await KINDS[kind](this.jobs, name, n);
    if (run) await this.client.ended(run);
  }

  /** The signals go out as a call arrives, so at least that one is in flight. */
  async #strike({ victims, atCall, downMs }, probe) {
    let seen = 0;
    for await (const _ of on(this.remote, "call")) if (++seen >= atCall || !this.#working.size) break;
    const from = Date.now();
    await Promise.all(victims.map((victim) => victim.end(this.options.drain ? "SIGTERM" : "SIGKILL")));
    for (const { tier, name } of victims) if (tier !== "gateway" && !this.options.drain) this.#noteCrash(name, from);
    await sleep(downMs);
    if (this.options.layout === "cluster" && !(await within(PATIENCE_MS, this.#play("fan", probe, 0))))
      this.client.faults.push(`no run ended while ${victims.map(({ name }) => name).join(", ")} were down`);
    await this.#start(victims);
  }

  #noteCrash(of, from) {
    this.#crashes.push({ of, from, to: Date.now() + NOTICE_MS });
  }

  async #start(members) {
    for (const member of members) member.start();
    for (const member of this.members) await until(member.name, () => member.isReady());
  }

  async #whileDown(nodes, change) {
    await Promise.all(nodes.map((node) => node.end("SIGKILL")));
    for (const { data } of nodes) change(data);
    await this.#start(nodes);
  }
}

/** The planted fault: a disk that has lost what it said was written. */
function rollBack(data) {
  rmSync(data, { recursive: true });
  cpSync(`${data}.old`, data, { recursive: true });
}
