# Steps that wait for people.
.start: &start { kind: manual }
.ship: &ship { kind: http, method: POST, allow_private: true, depends_on: gate, url: "{{ inputs.stub }}/ship" }

an-approval-needs-as-many-people-as-it-requires:
  workflow:
    steps:
      start: *start
      gate: { kind: approval, depends_on: start, question: Ship it, required: 2 }
      ship: *ship
      done:
        {
          kind: finish,
          depends_on: ship,
          output: "CEL: [steps.gate.output.votes.map(v, v.by), steps.gate.output.comment]",
        }
  script: [{ type: approve, step: gate, by: ops }, { type: approve, step: gate, by: ops2, comment: fine }]
  expect: { output: [[ops, ops2], fine], calls: { /ship: 1 } }

a-denial-refuses-the-run-whatever-retry-and-on-error-say:
  workflow:
    steps:
      start: *start
      gate: { kind: approval, depends_on: start, question: Ship it, retry: { max: 3 }, on_error: continue }
      ship: *ship
      done: { kind: finish, depends_on: ship }
  script: [{ type: deny, step: gate, by: ops, comment: too dear }]
  expect: { status: refused, error: too dear, attempts: { gate: 1 }, order: [] }

a-denial-can-be-an-answer:
  workflow:
    steps:
      start: *start
      gate: { kind: approval, depends_on: start, question: Ship it, on_deny: continue }
      done: { kind: finish, depends_on: gate, output: "{{ steps.gate.output.approved }}" }
  script: [{ type: deny, step: gate, by: ops }]
  expect: { output: false, steps: { gate: done } }

a-routed-denial-never-runs-the-dependents:
  workflow:
    steps:
      start: *start
      gate: { kind: approval, depends_on: start, question: Ship it, on_deny: sorry }
      ship: *ship
      done: { kind: finish, depends_on: ship }
      sorry: { kind: finish, output: "{{ steps.gate.output.by }}" }
  script: [{ type: deny, step: gate, by: ops2 }]
  expect: { output: ops2, steps: { gate: failed }, order: [] }

a-denial-can-send-the-run-back:
  workflow:
    steps:
      start: *start
      draft: { kind: human, depends_on: start, question: Your draft }
      gate: { kind: approval, depends_on: draft, question: Publish it, on_deny: draft }
      done: { kind: finish, depends_on: gate, output: "{{ steps.draft.output }}" }
  script:
    - { type: answer, step: draft, by: ops, answer: first }
    - { type: deny, step: gate, by: ops2 }
    - { type: answer, step: draft, by: ops, answer: second }
    - { type: approve, step: gate, by: ops2 }
  expect: { output: second }

an-unanswered-gate-takes-its-timeout-edge:
  workflow:
    steps:
      start: *start
      gate: { kind: approval, depends_on: start, question: Ship it, timeout: 50ms, on_timeout: late }
      ship: *ship
      done: { kind: finish, depends_on: ship }
      late: { kind: finish, output: late }
  expect: { output: late, steps: { gate: timeout }, order: [] }

gates-answered-in-reverse-each-get-their-own-answer:
  workflow:
    steps:
      start: *start
      each:
        {
          kind: foreach,
          depends_on: start,
          over: [a, b, c],
          body: { steps: { ask: { kind: human, question: "{{ item }}" } } },
        }
      done: { kind: finish, depends_on: each, output: "{{ steps.each.output }}" }
  script:
    - { type: answer, step: "each[2].ask", by: ops, answer: third }
    - { type: answer, step: "each[1].ask", by: ops, answer: second }
    - { type: answer, step: "each[0].ask", by: ops, answer: first }
  expect: { output: [first, second, third] }

each-iteration-asks-afresh:
  workflow:
    steps:
      start: *start
      rounds:
        kind: iterate
        depends_on: start
        until: "last.enough"
        collect: {}
        body: { steps: { ask: { kind: human, question: Enough, schema: { type: object } } } }
      done: { kind: finish, depends_on: rounds, output: "{{ vars.rounds }}" }
  script:
    - { type: answer, step: "rounds[0].ask", by: ops, answer: { enough: false } }
    - { type: answer, step: "rounds[1].ask", by: ops, answer: { enough: true } }
  expect: { output: [{ enough: false }, { enough: true }] }

cancelling-reaches-a-gate-in-a-body:
  workflow:
    steps:
      start: *start
      inner:
        {
          kind: subgraph,
          depends_on: start,
          body: { steps: { gate: { kind: approval, question: Ship it }, ship: *ship } },
        }
      done: { kind: finish, depends_on: inner }
  script: [{ type: cancel, step: inner, reason: withdrawn }]
  expect: { status: cancelled, steps: { inner: cancelled }, order: [] }
