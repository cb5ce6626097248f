workflow: hello.yaml
tests:
  - name: greets by name
    inputs: {name: Ada}
    expect: {output: "Hello, Ada!"}

  - name: greets the world when nobody is named
    expect: {output: "Hello, world!"}
