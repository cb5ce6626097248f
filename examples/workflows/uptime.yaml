name: uptime
description: Calls several URLs side by side, with retries, and reports which of them answer.

inputs:
  schema:
    type: object
    required: [urls]
    properties:
      urls: {type: array, items: {type: string}}
    examples: [{urls: ["http://127.0.0.1:7410/healthz", "http://127.0.0.1:7410/missing"]}]

steps:
  start: {kind: manual}

  checks:
    kind: foreach
    depends_on: start
    over: "{{ inputs.urls }}"
    as: url
    body:
      steps:
        get:
          kind: http
          url: "{{ url }}"
          allow_private: true
          timeout: 5s
          retry: {max: 2, backoff: 200ms}
          on_error: continue
        verdict:
          kind: assign
          depends_on: get
          value: {url: "{{ url }}", up: "{{ steps.get.output.ok | false }}", attempts: "{{ steps.get.attempt }}"}

  done: {kind: finish, depends_on: checks, output: "{{ steps.checks.output }}"}
