/** What a client does with each workflow, and what must come of it. A job is one run, known by `inputs.job`. */
import { setTimeout as sleep } from "node:timers/promises";
import { TICK_MS } from "./workflows.js";

const POLL_MS = 1000;

export class Jobs {
  /** Each is `{name, acknowledged, run, expected: {status, output, steps}, answers: [{id, told}]}`. */
  all = [];

  constructor(client, remote) {
    Object.assign(this, { client, remote });
  }

  expect(name, output, steps, more = {}) {
    const job = { name, acknowledged: false, answers: [], expected: { status: "completed", output, steps, ...more } };
    this.all.push(job);
    return job;
  }

  async start(job, workflow, inputs) {
    const body = { inputs: { job: job.name, ...inputs } };
    return this.note(
      job,
      await this.client.insist(`/v1/workflows/${workflow}/runs`, body, { "idempotency-key": job.name }),
    );
  }

  note(job, { ok, status, json }) {
    if (!ok) this.client.faults.push(`the start of ${job.name} answered ${status}: ${json.detail}`);
    return Object.assign(job, { acknowledged: ok, run: json.id });
  }

  /** Each attempt has an id of its own, so the remote server's list shows which one the run heard. */
  async answer(job, path, bodyFor) {
    for (let reply; !reply; ) {
      const answer = { id: `${job.name}#${job.answers.length}`, told: "nothing" };
      job.answers.push(answer);
      reply = await this.client.attempt(path, bodyFor(answer.id));
      if (reply) answer.told = reply.ok ? "accepted" : "refused";
    }
  }

  /** Undefined if the run ends first, or is gone. */
  async find(job, look) {
    for (; ; await sleep(POLL_MS)) {
      const found = await look();
      if (found) return found;
      const { ok, json } = await this.client.insist(`/v1/runs/${job.run}`);
      if (!ok || json.finished_at) return undefined;
    }
  }

  /** One for each occurrence from the first that made a call, up to `until`. */
  expectTicks(until) {
    const times = this.remote.calls.flatMap(({ job }) => (job.startsWith("tick-") ? Number(job.slice(5)) : []));
    for (let at = Math.min(...times); at <= Math.max(...times) || at <= until; at += TICK_MS)
      this.expect(`tick-${at}`, 1, ["a"]).acknowledged = true;
  }
}

const CHAIN = ["a", "b", "c", "d", "e"];

/** Each gives a job once the client has done its part. */
export const KINDS = {
  chain: (jobs, name, n) => jobs.start(jobs.expect(name, n + 5, CHAIN), "chain", { n }),

  /** With no idempotency key, a start that got no answer may have made a run. So the next try is another job. */
  async unkeyed(jobs, name, n) {
    for (let tries = 0; ; tries++) {
      const job = jobs.expect(`${name}.${tries}`, n + 5, CHAIN);
      const reply = await jobs.client.attempt("/v1/workflows/chain/runs?wait=1s", { inputs: { job: job.name, n } });
      if (reply) return jobs.note(job, reply);
    }
  },

  fan(jobs, name, n) {
    const items = Array.from({ length: 4 + (n % 9) }, (_, at) => n + at);
    const steps = [...items.map((item) => `get-${item}`), "last"];
    const output = items.map((item) => item + 1);
    return jobs.start(jobs.expect(name, output, steps), "fan", { n, items });
  },

  async gate(jobs, name, n) {
    const job = await jobs.start(jobs.expect(name, n + 1, ["a"], { answers: 1 }), "gate", { n });
    const open = async () => (await jobs.client.insist(`/v1/approvals?run=${job.run}`)).json.approvals?.[0];
    const gate = await jobs.find(job, open);
    const vote = (decision) => jobs.answer(job, `/v1/approvals/${gate.id}`, (comment) => ({ decision, comment }));
    if (gate) await Promise.all([vote("approve"), vote("deny")]);
    return job;
  },

  async callback(jobs, name, n) {
    const job = await jobs.start(jobs.expect(name, n + 1, ["a"], { answers: 1 }), "callback", { n });
    const call = await jobs.find(job, () => jobs.remote.calls.findLast((call) => call.job === name && call.callback));
    const callBack = () => jobs.answer(job, new URL(call.callback).pathname, (answer) => ({ answer }));
    if (call) await Promise.all([callBack(), callBack()]);
    return job;
  },

  async signal(jobs, name, n) {
    const job = await jobs.start(jobs.expect(name, n + 1, ["a"]), "signal", { n });
    const signal = (payload) => ({ name: "note", run: job.run, payload });
    for (let notes = 0; notes < 2; notes++) await jobs.answer(job, "/v1/signals", signal);
    await jobs.client.insist("/v1/signals", signal("stop"));
    return job;
  },

  parent(jobs, name, n) {
    jobs.expect(`${name}/child`, n + 2, ["a"]).acknowledged = true;
    return jobs.start(jobs.expect(name, n + 3, ["a", "b"]), "parent", { n });
  },

  async stream(jobs, name, n) {
    const job = jobs.expect(name, n + 1, ["a"]);
    const echo = jobs.expect(`${name}/echo`, n + 2, ["a"]);
    const event = { id: name, subject: "order", data: { job: name, n } };
    job.acknowledged = echo.acknowledged = (await jobs.client.insist("/v1/streams/orders/events", event)).ok;
    return job;
  },

  saga: (jobs, name, n) =>
    jobs.start(jobs.expect(name, null, ["a", "b", "undo-b", "undo-a"], { status: "failed" }), "saga", { n }),

  once: (jobs, name, n) => jobs.start(jobs.expect(name, n + 1, ["a"], { atMostOnce: true }), "once", { n }),

  lock: (jobs, name, n) => jobs.start(jobs.expect(name, n, ["a", "b"]), "lock", { n, lock: `lock-${n % 2}` }),
};
