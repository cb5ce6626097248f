# Calls, their retries and their keys.
.start: &start { kind: manual }
.post: &post { kind: http, method: POST, allow_private: true }

a-retry-after-a-timeout-carries-the-same-key:
  workflow:
    steps:
      start: *start
      pay:
        { <<: *post, depends_on: start, url: "{{ inputs.stub }}/pay?ms=60000&slow=1", timeout: 3s, retry: { max: 2 } }
      done: { kind: finish, depends_on: pay }
  expect: { calls: { /pay: 2 }, keys: { /pay: 1 }, attempts: { pay: 2 } }

the-last-attempt-to-pass-its-timeout-ends-the-step-timeout:
  workflow:
    steps:
      start: *start
      call: { <<: *post, depends_on: start, url: "{{ inputs.stub }}/stall?ms=5000", timeout: 40ms, retry: { max: 1 } }
      done: { kind: finish, depends_on: call }
  expect: { status: failed, error: timed out, steps: { call: timeout }, attempts: { call: 2 } }

without-a-policy-a-failure-is-final:
  workflow:
    steps:
      start: *start
      call: { <<: *post, depends_on: start, url: "{{ inputs.stub }}/once?fail=1" }
      done: { kind: finish, depends_on: call }
  expect: { status: failed, error: "503", calls: { /once: 1 } }

the-workflows-policy-counts-the-first-attempt:
  workflow:
    retry: { initial_delay: 10ms, max_attempts: 3 }
    steps:
      start: *start
      call: { <<: *post, depends_on: start, url: "{{ inputs.stub }}/down?fail=9" }
      done: { kind: finish, depends_on: call }
  expect: { status: failed, calls: { /down: 3 }, keys: { /down: 1 } }

a-tolerated-failure-keeps-its-reply:
  workflow:
    steps:
      start: *start
      call: { <<: *post, depends_on: start, url: "{{ inputs.stub }}/gone?status=404", on_error: continue }
      done:
        {
          kind: finish,
          depends_on: call,
          output: "CEL: [steps.call.output.status, steps.call.output.ok, steps.call.error != null]",
        }
  expect: { output: [404, false, true], steps: { call: done } }

a-nested-loop-has-a-key-for-each-call:
  workflow:
    steps:
      start: *start
      rows:
        kind: foreach
        depends_on: start
        over: [a, b]
        as: row
        body:
          steps:
            cells:
              kind: foreach
              over: [1, 2]
              body:
                steps:
                  put: { <<: *post, url: "{{ inputs.stub }}/cell", json: "{{ row }}{{ item }}" }
                  echo: { kind: template, depends_on: put, value: "{{ steps.put.output.json.body }}" }
      done: { kind: finish, depends_on: rows, output: "{{ steps.rows.output }}" }
  expect: { output: [[a1, a2], [b1, b2]], calls: { /cell: 4 }, keys: { /cell: 4 } }

twenty-parallel-calls-are-each-made-once:
  workflow:
    steps:
      start: *start
      range: { kind: assign, depends_on: start, value: "${ [1..20] }" }
      each:
        kind: foreach
        depends_on: range
        over: "{{ vars.range }}"
        batch: { size: 20 }
        body: { steps: { call: { <<: *post, url: "{{ inputs.stub }}/one?ms=20", json: "{{ item }}" } } }
      done: { kind: finish, depends_on: each, output: "${ $sum(source.json.body) }" }
  expect: { output: 210, calls: { /one: 20 }, keys: { /one: 20 } }

a-failed-branch-cancels-the-others:
  workflow:
    steps:
      start: *start
      both:
        kind: parallel
        depends_on: start
        branches:
          broken: { steps: { call: { <<: *post, url: "{{ inputs.stub }}/broken?status=500" } } }
          slow:
            {
              steps:
                {
                  nap: { kind: sleep, duration: 1h },
                  call: { <<: *post, depends_on: nap, url: "{{ inputs.stub }}/late" },
                },
            }
      done: { kind: finish, depends_on: both }
  expect: { status: failed, error: "both{broken}.call", order: [/broken] }

a-secret-named-by-data-stays-literal:
  inputs: { note: "{{secret:TOKEN}}" }
  workflow:
    steps:
      start: *start
      call:
        {
          <<: *post,
          depends_on: start,
          url: "{{ inputs.stub }}/note",
          headers: { Idempotency-Key: "{{ inputs.note }}" },
          json: "{{ inputs.note }}",
        }
      done: { kind: finish, depends_on: call, output: "{{ steps.call.output.json.body }}" }
  expect: { output: "{{secret:TOKEN}}" }

a-19-digit-id-keeps-its-digits:
  inputs: { event: '{"id": 9007199254740993123}' }
  workflow:
    steps:
      start: *start
      read: { kind: parse, depends_on: start, text: "{{ inputs.event }}" }
      call: { <<: *post, depends_on: read, url: "{{ inputs.stub }}/orders/{{ steps.read.output.id }}" }
      done: { kind: finish, depends_on: call }
  expect: { order: [/orders/9007199254740993123] }

the-clock-and-random-numbers-do-not-change-once-read:
  workflow:
    steps:
      start: *start
      draw: { kind: assign, depends_on: start, value: "${ $string($random()) & $now() }" }
      send: { <<: *post, depends_on: draw, url: "{{ inputs.stub }}/draw?ms=20", json: "{{ vars.draw }}" }
      done: { kind: finish, depends_on: send, output: "CEL: steps.send.output.json.body == vars.draw" }
  expect: { output: true, calls: { /draw: 1 } }
