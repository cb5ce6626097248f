# The policies that wrap an attempt.
.start: &start { kind: manual }
.get: &get { kind: http, allow_private: true }
.each: &each { kind: foreach, depends_on: start, over: [1, 2, 1, 2, 1], batch: { parallel: 1 } }

a-cached-output-spares-the-call:
  workflow:
    steps:
      start: *start
      each:
        <<: *each
        body: { steps: { get: { <<: *get, url: "{{ inputs.stub }}/item?n={{ item }}", cache: { ttl: 1h } } } }
      done: { kind: finish, depends_on: each, output: "CEL: steps.each.output.map(one, one.json.query.n)" }
  expect: { output: ["1", "2", "1", "2", "1"], calls: { /item: 2 } }

a-retry-that-meets-an-open-breaker-sends-nothing:
  workflow:
    steps:
      start: *start
      get:
        <<: *get
        depends_on: start
        url: "{{ inputs.stub }}/down?status=503"
        breaker: { failures: 2, cooldown: 1h }
        retry: { max: 3 }
      done: { kind: finish, depends_on: get }
  expect: { status: failed, error: breaker open, calls: { /down: 2 }, attempts: { get: 4 } }

a-probe-that-succeeds-closes-the-breaker:
  workflow:
    steps:
      start: *start
      get:
        <<: *get
        depends_on: start
        url: "{{ inputs.stub }}/flaky?fail=2"
        breaker: { failures: 1, cooldown: 20ms }
        rate: 1/100ms
        retry: { max: 20, backoff: 30ms }
      done: { kind: finish, depends_on: get }
  expect: { calls: { /flaky: 3 } }

a-step-that-waits-for-a-token-can-be-cancelled:
  workflow:
    steps:
      start: *start
      each: { <<: *each, batch: { parallel: 4 }, body: { steps: { get: { <<: *get, url: "{{ inputs.stub }}/paced", rate: 1/1d } } } }
      done: { kind: finish, depends_on: each }
  script: [{ type: cancel, step: each, reason: too slow }]
  expect: { status: cancelled, error: too slow }
