# Memory and artifacts. Memory is shared, so each run has keys of its own.
.start: &start { kind: manual }
.queue: &queue "queue/{{ run.id }}"

each-lane-takes-another-value-from-a-queue:
  workflow:
    steps:
      start: *start
      fill: { kind: memory.set, depends_on: start, key: *queue, value: [1, 2], ttl: 1h }
      add: { kind: memory.push, depends_on: fill, key: *queue, value: 3 }
      each: { kind: foreach, depends_on: add, over: [a, b, c], body: { steps: { take: { kind: memory.shift, key: *queue } } } }
      sorted: { kind: sort, depends_on: each, over: "${ source.value }" }
      list: { kind: memory.list, depends_on: sorted, prefix: *queue }
      drop: { kind: memory.delete, depends_on: list, key: *queue }
      done:
        kind: finish
        depends_on: drop
        output: "CEL: [steps.sorted.output, size(steps.list.output.keys), 'queue/' + run.id in memory]"
  expect: { output: [[1, 2, 3], 1, false] }

memory-is-read-while-a-call-is-in-flight:
  workflow:
    steps:
      start: *start
      set: { kind: memory.set, depends_on: start, key: "{{ run.id }}", value: { n: 4 } }
      first: { kind: http, depends_on: set, allow_private: true, url: "{{ inputs.stub }}/first" }
      second:
        kind: http
        depends_on: set
        when: memory[run.id].n == 4
        allow_private: true
        url: "{{ inputs.stub }}/n${ $lookup(memory, run.id).n }"
      done: { kind: finish, depends_on: [first, second] }
  expect: { calls: { /first: 1, /n4: 1 } }

an-artifact-keeps-a-steps-output-until-it-is-deleted:
  workflow:
    steps:
      start: *start
      rows: { kind: assign, depends_on: start, value: [{ a: 1 }] }
      make: { kind: artifact.create, depends_on: rows, name: rows.json, from_step: rows }
      read: { kind: artifact.get, depends_on: make, id: "{{ steps.make.output.id }}" }
      drop: { kind: artifact.delete, depends_on: read, id: "{{ steps.make.output.id }}" }
      done: { kind: finish, depends_on: drop, output: ["{{ steps.read.output.content }}", "{{ steps.drop.output }}"] }
  expect: { output: [[{ a: 1 }], { ok: true }] }
