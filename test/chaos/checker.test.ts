/** A sound record passes, and each fault that is planted in it is named by its rule. */
import { expect, test } from "vitest";
import { check } from "../../chaos/checker.js";

const CRASH = { from: 1000, to: 2000 };
const INTERRUPTED = { status: "failed", error: "a crash interrupted the call", output: null };
const iso = (ms) => new Date(ms).toISOString();

function soundRecord() {
  const job = (name, steps, more = {}, answers = []) => ({
    name,
    acknowledged: true,
    run: `run-${name}`,
    answers,
    expected: { status: "completed", output: 1, steps, ...more },
  });
  const run = (name, more = {}) => ({
    id: `run-${name}`,
    inputs: { job: name },
    status: "completed",
    output: 1,
    created_at: iso(0),
    finished_at: iso(9000),
    ...more,
  });
  const call = (job, step, stage, at, more = {}) => ({
    job,
    step,
    stage,
    at,
    run: `run-${job}`,
    key: `${job}-${step}`,
    ...more,
  });
  const votes = [
    { id: "yes", told: "accepted" },
    { id: "no", told: "refused" },
  ];
  return {
    jobs: [
      job("chain", ["a", "b"]),
      job("gate", [], { answers: 1 }, votes),
      job("once", ["a"], { atMostOnce: true }),
      job("next", ["a"]),
      { ...job("unheard", ["a"]), acknowledged: false, run: undefined },
    ],
    runs: [run("chain"), run("gate"), run("once", INTERRUPTED), run("next")],
    calls: [
      call("chain", "a", 1, 900, { lock: "door" }),
      call("once", "a", 1, 950),
      call("chain", "a", 1, 3000, { lock: "door" }),
      call("chain", "b", 2, 4000, { lock: "door" }),
      call("gate", "heard", 2, 5000, { answer: "yes" }),
      call("next", "a", 1, 6000, { lock: "door" }),
    ],
    crashes: [CRASH],
    leftovers: [],
    faults: [],
  };
}

const again = ({ calls }, at, changes = {}) => calls.splice(at + 1, 0, { ...calls[at], ...changes });

const FAULTS: [string, (record) => unknown, string][] = [
  ["a lost run", (record) => record.runs.pop(), "starts: next was acknowledged, and has no run"],
  ["a second run", ({ runs }) => runs.push({ ...runs[0], id: "twin" }), "starts: chain has 2 runs"],
  ["a run from nowhere", ({ jobs }) => jobs.shift(), "starts: nobody asked for chain"],
  ["a wrong output", ({ runs }) => (runs[0].output = 2), "starts: chain gave 2 for 1"],
  ["a stuck run", ({ runs }) => (runs[0].status = "running"), "starts: chain is running"],
  ["a step left out", ({ calls }) => calls.splice(3, 1), 'starts: chain called ["a"]'],
  ["an interruption with no crash", ({ runs }) => (runs[2].created_at = iso(2001)), "starts: once is failed"],
  ["a lost answer", ({ calls }) => calls.splice(4, 1), 'answers: yes was told "accepted", and was applied 0 times'],
  ["an answer heard twice", (record) => again(record, 4, { step: "more", key: "k" }), "was applied 2 times"],
  ["a refused answer that is heard", ({ calls }) => (calls[4].answer = "no"), 'answers: no was told "refused"'],
  ["a repeat with a new key", ({ calls }) => (calls[2].key = "new"), "keys: chain a was"],
  ["one key for two steps", ({ calls }) => (calls[3].key = calls[0].key), "keys: the key chain-a served several"],
  ["a repeat with no crash", (record) => again(record, 3, { at: 4500 }), "repeats: chain b was repeated"],
  ["two repeats for one crash", (record) => again(record, 0, { at: 1500 }), "repeats: chain a was repeated"],
  ["a saved call made again", ({ calls }) => calls.splice(2, 2, calls[3], calls[2]), "repeats: chain a came after b"],
  ["a repeat under on_replay: fail", (record) => again(record, 1, { at: 2500 }), "atMostOnce: once was sent 2 times"],
  ["two runs in one slot", ({ calls }) => calls.splice(1, 0, calls.pop()), "slots: two runs held door at once"],
  ["a leaked slot", ({ leftovers }) => leftovers.push("a slot is still taken"), "slots: a slot is still taken"],
  ["a reply of 500", ({ faults }) => faults.push("answered 500"), "replies: answered 500"],
];

test("the checker passes a repeat and an interruption that a crash explains, and a start that got no reply", () => {
  expect(check(soundRecord())).toEqual([]);
});

test.each(FAULTS)("the checker finds %s", (_, plant, finding) => {
  const record = soundRecord();
  plant(record);
  expect(check(record).map(({ rule, message }) => `${rule}: ${message}`)).toContainEqual(
    expect.stringContaining(finding),
  );
});
