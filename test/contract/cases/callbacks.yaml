a-callback-that-never-comes-is-no-failure:
  workflow:
    steps:
      start: {kind: manual}
      ask: {kind: http, depends_on: start, method: POST, url: "{{ inputs.stub }}/ask", allow_private: true, json: "{{ steps.paid.url }}"}
      paid: {kind: webhook.wait, depends_on: ask, timeout: 200ms}
      done:
        kind: finish
        depends_on: paid
        output: ["{{ steps.paid.output.timed_out }}", "CEL: steps.ask.output.json.body == steps.paid.url"]
  expect: {output: [true, true], calls: {/ask: 1}}
