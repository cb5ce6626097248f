workflow: support.yaml
tests:
  - name: the agent's reply is the run's output
    inputs: {message: Where is order A1?}
    mock:
      help: {output: It is on its way.}
    expect:
      output: It is on its way.
      steps: {help: {fields: {instruction: Where is order A1?}}}
