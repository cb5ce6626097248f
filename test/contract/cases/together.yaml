# Signals, child runs and conditions. A case has one workflow, so a parent here is its own child.

.start: &start { kind: manual }

a-signal-that-comes-before-its-wait-is-held:
  workflow:
    steps:
      start: *start
      tell: { kind: workflow.signal, depends_on: start, name: held, run: "{{ run.id }}", payload: 7 }
      hear: { kind: wait, depends_on: tell, on: signal, signal: held }
      done: { kind: finish, depends_on: hear, output: "{{ steps.hear.output.payload }}" }
  expect: { output: 7, outputs: { tell: { delivered: 0 } } }

a-signal-outlives-the-wait-that-lost-a-race:
  workflow:
    steps:
      start: *start
      tell:
        kind: foreach
        depends_on: start
        over: [a, b]
        body: { steps: { it: { kind: workflow.signal, name: "{{ item }}", run: "{{ run.id }}" } } }
      first: &race
        kind: race
        depends_on: tell
        branches:
          a: { steps: { it: { kind: wait, on: signal, signal: a } } }
          b: { steps: { it: { kind: wait, on: signal, signal: b } } }
      second: { <<: *race, depends_on: first }
      done: { kind: finish, depends_on: second, output: "CEL: steps.first.output.winner != steps.second.output.winner" }
  expect: { output: true }

a-signal-that-never-comes-takes-on_timeout:
  workflow:
    steps:
      start: *start
      hear: { kind: wait, depends_on: start, on: signal, signal: never, timeout: 100ms, on_timeout: chase }
      done: { kind: finish, depends_on: hear }
      chase: { kind: finish, output: chased }
  expect: { output: chased, steps: { hear: timeout } }

each-child-runs-once:
  workflow:
    steps:
      start: *start
      role: { kind: switch, depends_on: start, on: "{{ inputs.role | parent }}", cases: { parent: sync, child: work } }
      work: { kind: http, depends_on: role, method: POST, url: "{{ inputs.stub }}/work", allow_private: true }
      worked: { kind: finish, depends_on: work, output: 1 }
      sync: &child
        { kind: workflow, depends_on: role, name: each-child-runs-once, inputs: { role: child, stub: "{{ inputs.stub }}" } }
      async: { <<: *child, depends_on: sync, mode: async }
      all: { kind: join, depends_on: async, handles: ["{{ steps.sync.output.run }}", "{{ steps.async.output }}"] }
      seen: { kind: wait, depends_on: all, on: condition, condition: "steps.all.output.all(id, runs[id].status == 'completed')" }
      done: { kind: finish, depends_on: seen, output: "CEL: steps.all.output.map(id, steps.all.output[id].output)" }
  expect: { output: [1, 1], calls: { /work: 2 }, keys: { /work: 2 } }

a-condition-hears-another-lane:
  workflow:
    steps:
      start: *start
      call: { kind: http, depends_on: start, url: "{{ inputs.stub }}/a", allow_private: true }
      ready: { kind: wait, depends_on: start, on: condition, condition: steps.call.output.status == 200 }
      done: { kind: finish, depends_on: ready, output: "{{ steps.ready.output }}" }
  expect: { output: { satisfied: true } }
