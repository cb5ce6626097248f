/**
 * Each call tells the remote server its job, its step and its stage. A call of a later stage can be made only once
 * the results of the earlier stages are saved.
 */
import { TOKEN } from "./client.js";

export const TICK_MS = 5000;

const reply = (step) => `{{ steps.${step}.output.json.n }}`;

function inLine(steps) {
  const ids = Object.keys(steps);
  return Object.fromEntries(ids.map((id, at) => [id, at ? { ...steps[id], depends_on: ids[at - 1] } : steps[id]]));
}

function workflow(name, { start = { kind: "manual" }, steps, output, concurrency = { max_runs: "unlimited" }, key }) {
  return { name, key, concurrency, steps: inLine({ start, ...steps, done: { kind: "finish", output } }) };
}

export function configurationFor(remoteUrl) {
  const call = (pace, step, stage, more = { n: "{{ inputs.n }}" }) => ({
    kind: "http",
    method: "POST",
    url: `${remoteUrl}/${pace}`,
    allow_private: true,
    json: { job: "{{ inputs.job }}", run: "{{ run.id }}", step, stage, ...more },
  });
  const after = (earlier, pace, step, stage) => call(pace, step, stage, { n: reply(earlier) });
  const heard = (answer, step = "heard", stage = 2) => call("quick", step, stage, { answer });
  const fromStream = (stream) => ({ kind: "stream", stream, from: "earliest", inputs: "{{ payload.data }}" });
  const turn = { lock: "{{ inputs.lock }}" };

  const workflows = {
    chain: {
      concurrency: { max_runs: 4 },
      steps: {
        a: call("quick", "a", 1),
        b: after("a", "quick", "b", 2),
        c: after("b", "erratic", "c", 3),
        nap: { kind: "sleep", duration: "300ms" },
        d: after("c", "slow", "d", 4),
        e: after("d", "quick", "e", 5),
      },
      output: reply("e"),
    },
    fan: {
      steps: {
        each: {
          kind: "foreach",
          over: "{{ inputs.items }}",
          batch: { parallel: 4 },
          body: {
            steps: inLine({
              get: call("erratic", "get-{{ item }}", 1, { n: "{{ item }}" }),
              pick: { kind: "template", value: reply("get") },
            }),
          },
        },
        last: call("quick", "last", 2),
      },
      output: "{{ steps.each.output }}",
    },
    gate: {
      steps: {
        a: call("quick", "a", 1),
        ask: { kind: "approval", question: "Go on?", on_deny: "continue" },
        tell: heard("{{ steps.ask.output.comment }}"),
      },
      output: reply("a"),
    },
    callback: {
      steps: {
        a: call("slow", "a", 1, { n: "{{ inputs.n }}", callback: "{{ steps.back.url }}" }),
        back: { kind: "webhook.wait" },
        tell: heard("{{ steps.back.output.body.answer }}"),
      },
      output: reply("a"),
    },
    signal: {
      steps: {
        a: call("quick", "a", 1),
        listen: {
          kind: "iterate",
          max_iterations: 1000,
          until: "last == 'stop'",
          body: {
            steps: inLine({
              note: { kind: "wait", on: "signal", signal: "note" },
              tell: heard("{{ steps.note.output.payload }}", "heard-{{ iteration }}", "CEL: iteration + 2"),
              pick: { kind: "template", value: "{{ steps.note.output.payload }}" },
            }),
          },
        },
      },
      output: reply("a"),
    },
    parent: {
      steps: {
        a: call("quick", "a", 1),
        child: { kind: "workflow", name: "child", inputs: { job: "{{ inputs.job }}/child", n: reply("a") } },
        b: call("quick", "b", 2, { n: "{{ steps.child.output.output }}" }),
      },
      output: reply("b"),
    },
    child: { concurrency: { max_runs: 2 }, steps: { a: call("slow", "a", 1) }, output: reply("a") },
    stream: {
      start: fromStream("orders"),
      steps: {
        a: call("quick", "a", 1),
        pass: {
          kind: "emit",
          stream: "echoes",
          subject: "echo",
          data: { job: "{{ inputs.job }}/echo", n: reply("a") },
        },
      },
      output: reply("a"),
    },
    echo: { start: fromStream("echoes"), steps: { a: call("quick", "a", 1) }, output: reply("a") },
    saga: {
      concurrency: { max_runs: 4 },
      steps: {
        a: { ...call("quick", "a", 1), compensate: call("slow", "undo-a", 4) },
        b: { ...call("erratic", "b", 2), compensate: call("quick", "undo-b", 3) },
        stop: { kind: "assert", condition: "inputs.n < 0" },
      },
    },
    once: { steps: { a: { ...call("slow", "a", 1), on_replay: "fail" } }, output: reply("a") },
    lock: {
      key: "{{ inputs.lock }}",
      concurrency: { max_runs: 1, scope: "key" },
      steps: { a: call("quick", "a", 1, turn), b: call("quick", "b", 2, turn) },
      output: "{{ inputs.n }}",
    },
    tick: {
      start: {
        kind: "schedule",
        every: `${TICK_MS}ms`,
        catch_up: "all",
        inputs: { job: "tick-{{ payload.scheduled_for }}", n: 0 },
      },
      steps: { a: call("quick", "a", 1) },
      output: reply("a"),
    },
  };

  return {
    principals: [{ id: "chaos", role: "operator", token: TOKEN }],
    streams: { orders: {}, echoes: {} },
    workflows: Object.entries(workflows).map(([name, parts]) => workflow(name, parts)),
  };
}
