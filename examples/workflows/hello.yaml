name: hello
description: Greets someone.

inputs:
  schema:
    type: object
    properties:
      name: {type: string}
    examples: [{name: world}]

steps:
  start: {kind: manual}
  done:
    kind: finish
    depends_on: start
    output: "Hello, {{ inputs.name | world }}!"
