workflow: uptime.yaml
tests:
  - name: tells a site that is up from one that recovers and one that hangs
    inputs: {urls: ["https://a.example.com", "https://b.example.com", "https://c.example.com"]}
    mock:
      checks.get: {output: {status: 200}}
      checks[1].get: [{output: {status: 503}}, {output: {status: 200}}]
      checks[2].get: {takes: 1m}
    expect:
      output:
        - {up: true, attempts: 1}
        - {up: true, attempts: 2}
        - {up: false, attempts: 3}
