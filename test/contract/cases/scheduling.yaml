# Which steps run, and when.
.start: &start { kind: manual }
.post: &post { kind: http, method: POST, allow_private: true }

a-step-never-waits-for-an-unrelated-one:
  workflow:
    steps:
      start: *start
      hold: { kind: approval, depends_on: start, question: Slow lane }
      slow: { <<: *post, depends_on: hold, url: "{{ inputs.stub }}/slow" }
      a: { <<: *post, depends_on: start, url: "{{ inputs.stub }}/a" }
      b: { <<: *post, depends_on: a, url: "{{ inputs.stub }}/b" }
      mark: { kind: approval, depends_on: b, question: Fast lane }
      done: { kind: finish, depends_on: [slow, mark] }
  script: [{ type: approve, step: mark, by: ops }, { type: approve, step: hold, by: ops }]
  expect: { order: [/a, /b, /slow] }

pruning-spreads-until-a-live-dependency:
  workflow:
    steps:
      start: *start
      off: { kind: noop, depends_on: start, when: "false" }
      after: { kind: noop, depends_on: off }
      live: { kind: assign, depends_on: start, value: 1 }
      done: { kind: finish, depends_on: [after, live], output: "${ source }" }
  expect: { output: 1, steps: { off: pruned, after: pruned } }

an-error-in-a-guard-fails-the-run-whatever-on-error-says:
  workflow:
    steps:
      start: *start
      guarded: { kind: noop, depends_on: start, when: "inputs.absent > 1", on_error: continue }
      done: { kind: finish, depends_on: guarded }
  expect: { status: failed, error: absent }

a-join-reached-directly-runs-once:
  inputs: { way: direct }
  workflow: &optional-step
    steps:
      start: *start
      pick: { kind: switch, depends_on: start, on: "{{ inputs.way }}", cases: { direct: join, long: extra } }
      extra: { <<: *post, depends_on: pick, url: "{{ inputs.stub }}/extra" }
      join: { <<: *post, depends_on: [pick, extra], url: "{{ inputs.stub }}/join" }
      done: { kind: finish, depends_on: join }
  expect: { order: [/join], steps: { extra: pruned } }

a-join-reached-through-a-step-runs-once:
  inputs: { way: long }
  workflow: *optional-step
  expect: { order: [/extra, /join] }

two-switches-share-a-target:
  workflow:
    steps:
      start: *start
      first: { kind: switch, depends_on: start, on: b, cases: { a: shared, b: nap } }
      nap: { kind: sleep, duration: 20ms }
      second: { kind: switch, depends_on: nap, on: a, cases: { a: shared, b: other } }
      shared: { kind: finish, output: shared }
      other: { kind: finish, output: other }
  expect: { output: shared, steps: { other: pruned } }

a-routed-step-does-not-wait-for-its-dependencies:
  workflow:
    steps:
      start: *start
      forever: { kind: sleep, depends_on: start, duration: 1h }
      pick: { kind: switch, depends_on: start, on: go, cases: { go: done } }
      done: { kind: finish, depends_on: forever }
  expect: { steps: { forever: cancelled } }

a-recovery-whose-guard-declines-leaves-the-failure:
  workflow:
    steps:
      start: *start
      risky: { kind: fail, depends_on: start, message: out of ink, on_error: "goto:recover" }
      recover: { kind: noop, when: "false" }
      done: { kind: finish, depends_on: recover }
  expect: { status: failed, error: out of ink }

an-unused-recovery-is-pruned:
  workflow:
    steps:
      start: *start
      fine: { kind: noop, depends_on: start, on_error: "goto:recover" }
      recover: { kind: noop }
      done: { kind: finish, depends_on: [fine, recover] }
  expect: { steps: { recover: pruned } }

a-recovery-that-reaches-no-finish-fails-the-run:
  workflow:
    steps:
      start: *start
      risky: { kind: fail, depends_on: start, message: out of ink, on_error: "goto:recover" }
      recover: { kind: noop }
      done: { kind: finish, depends_on: [risky, recover] }
  expect: { status: failed, error: 'step "risky" failed: out of ink', steps: { recover: done, done: cancelled } }

an-edge-goes-back-at-most-100-times:
  workflow:
    steps:
      start: *start
      count: { kind: assign, depends_on: start, value: "CEL: has(vars.count) ? vars.count + 1 : 0" }
      again: { kind: branch, depends_on: count, cases: [{ when: "true", goto: count }], default: done }
      done: { kind: finish }
  expect: { status: failed, error: limit of 100, outputs: { count: 100 } }

a-failure-cancels-what-is-in-flight:
  workflow:
    steps:
      start: *start
      nap: { kind: sleep, depends_on: start, duration: 1h }
      gate: { kind: approval, depends_on: start, question: Go on }
      broken: { <<: *post, depends_on: start, url: "{{ inputs.stub }}/broken?status=500&ms=20" }
      done: { kind: finish, depends_on: [nap, gate, broken] }
  expect: { status: failed, error: "500", steps: { nap: cancelled, gate: cancelled, broken: failed } }

a-deadline-ends-a-waiting-run:
  workflow:
    limits: { deadline: 80ms }
    steps:
      start: *start
      nap: { kind: sleep, depends_on: start, duration: 1h }
      done: { kind: finish, depends_on: nap }
  expect: { status: failed, error: deadline, steps: { nap: cancelled } }

a-cancelled-run-starts-nothing-more:
  workflow:
    steps:
      start: *start
      nap: { kind: sleep, depends_on: start, duration: 1h }
      call: { <<: *post, depends_on: nap, url: "{{ inputs.stub }}/after" }
      done: { kind: finish, depends_on: call }
  script: [{ type: cancel, step: nap, reason: no longer needed }]
  expect: { status: cancelled, error: no longer needed, steps: { nap: cancelled, call: cancelled }, order: [] }

a-checkpoint-loses-nothing:
  workflow:
    steps:
      start: *start
      before: { kind: assign, depends_on: start, value: "${ $pad('', 5000, 'x') }" }
      mark: { kind: checkpoint, depends_on: before, name: halfway }
      done: { kind: finish, depends_on: mark, output: "CEL: size(vars.before) + size(steps.before.output)" }
  expect: { output: 10000 }
