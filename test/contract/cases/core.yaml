# Templates, data and bodies.

template-forms:
  inputs: { n: 41, price: 2.5, tags: [a, b], who: { name: Zoë } }
  workflow:
    steps:
      start: &start { kind: manual }
      done:
        kind: finish
        depends_on: start
        output:
          typed: "{{ inputs.who }}"
          text: "n={{ inputs.n }} tags={{ inputs.tags }} {{ inputs.who.name }}"
          index: "{{ inputs.tags.1 }}"
          pointer: "{{ /inputs/who/name }}"
          fallback: "{{ inputs.limit | 10 }}"
          word: "{{ inputs.mode | fast }}"
          cel: "CEL: inputs.n + 1"
          mixed: "CEL: inputs.price * 2"
          jsonata: "${ $count(input.tags) + input.n }"
          braces: "${ {'first': input.tags[0]} }"
          escaped: "$${HOME}"
  expect:
    output:
      {
        typed: { name: Zoë },
        text: 'n=41 tags=["a","b"] Zoë',
        index: b,
        pointer: Zoë,
        fallback: 10,
        word: fast,
        cel: 42,
        mixed: 5,
        jsonata: 43,
        braces: { first: a },
        escaped: "${HOME}",
      }

source-is-the-upstream-output:
  workflow:
    steps:
      start: *start
      order: { kind: assign, depends_on: start, value: { lines: [{ qty: 2, each: 3 }, { qty: 1, each: 4 }] } }
      done: { kind: finish, depends_on: order, output: "${ $sum(source.lines.(qty * each)) }" }
  expect: { output: 10 }

missing-path-fails-the-step:
  workflow:
    steps:
      start: *start
      read: { kind: assign, depends_on: start, value: "{{ inputs.absent }}" }
      done: { kind: finish, depends_on: read }
  expect: { status: failed, error: inputs.absent, steps: { read: failed, done: cancelled } }

data-is-never-a-template:
  inputs: { a: "{{ run.id }}", b: "CEL: 1 + 1", c: "${ 1 + 1 }" }
  workflow:
    steps:
      start: *start
      keep: { kind: assign, depends_on: start, value: ["{{ inputs.a }}", "{{ inputs.b }}", "x{{ inputs.c }}"] }
      done: { kind: finish, depends_on: keep, output: "{{ vars.keep }}" }
  expect: { output: ["{{ run.id }}", "CEL: 1 + 1", "x${ 1 + 1 }"] }

uneven-join-after-a-switch:
  inputs: { queue: tech }
  workflow:
    steps:
      start: *start
      route: { kind: switch, depends_on: start, on: "{{ inputs.queue }}", cases: { billing: bill, tech: fix } }
      bill: { kind: noop, depends_on: route }
      refund: { kind: noop, depends_on: bill }
      fix: { kind: assign, depends_on: route, value: fixed }
      done:
        {
          kind: finish,
          depends_on: [refund, fix],
          output: ["{{ steps.fix.output }}", "{{ steps.refund.output | unused }}"],
        }
  expect: { output: [fixed, null], steps: { bill: pruned, refund: pruned, fix: done } }

finish-behind-a-pruned-step-stalls:
  workflow:
    steps:
      start: *start
      never: { kind: noop, depends_on: start, when: "false" }
      done: { kind: finish, depends_on: never }
  expect: { status: stalled, steps: { never: pruned, done: pruned } }

branch-takes-the-first-true-case:
  inputs: { amount: 700 }
  workflow:
    steps:
      start: *start
      size:
        kind: branch
        depends_on: start
        cases:
          [
            { when: "inputs.amount > 1000", goto: large },
            { when: "${ input.amount > 500 }", goto: medium },
            { when: "inputs.amount > 100", goto: small },
          ]
        default: small
      large: { kind: finish, depends_on: size, output: large }
      medium: { kind: finish, depends_on: size, output: medium }
      small: { kind: finish, depends_on: size, output: small }
  expect: { output: medium }

goto-recovers-and-blocks-dependents:
  workflow:
    steps:
      start: *start
      risky: { kind: fail, depends_on: start, message: no stock, on_error: "goto:recover" }
      ship: { kind: http, depends_on: [risky, start], url: "{{ inputs.stub }}/ship", allow_private: true }
      done: { kind: finish, depends_on: ship }
      recover: { kind: finish, status: refused, reason: "{{ steps.risky.error }}" }
  expect: { status: refused, steps: { risky: failed, ship: cancelled }, calls: { /ship: 0 } }

data-kinds:
  workflow:
    steps:
      start: *start
      rows:
        {
          kind: parse,
          depends_on: start,
          format: csv,
          text: "id;owner;due\r\n007;\"Lee; J\";4\r\n\r\n008;Kim;2.5\r\n009;Kim;0\r\n",
        }
      open: { kind: filter, depends_on: rows, over: "{{ steps.rows.output }}", expr: "item.due > 0" }
      sorted: { kind: sort, depends_on: open, over: "{{ steps.open.output }}", by: due }
      ids: { kind: map, depends_on: sorted, over: "{{ steps.sorted.output }}", as: row, expr: "row.id" }
      total: { kind: reduce, depends_on: open, over: "{{ steps.open.output }}", initial: 0, expr: "acc + item.due" }
      owners: { kind: dedupe, depends_on: rows, over: "{{ steps.rows.output }}", by: owner }
      pages: { kind: chunk, depends_on: start, value: [1, 2, 3, 4, 5], size: 3, overlap: 1 }
      done:
        kind: finish
        depends_on: [ids, total, owners, pages]
        output:
          {
            ids: "{{ steps.ids.output }}",
            total: "{{ steps.total.output }}",
            owners: "CEL: steps.owners.output.map(r, r.owner)",
            pages: "{{ steps.pages.output }}",
          }
  expect: { output: { ids: ["008", "007"], total: 6.5, owners: ["Lee; J", Kim], pages: [[1, 2, 3], [3, 4, 5]] } }

foreach-keeps-order-and-failed-slots:
  workflow:
    steps:
      start: *start
      each:
        kind: foreach
        depends_on: start
        over: [120, 0, 10]
        as: ms
        on_error: continue
        body:
          steps:
            check: { kind: assert, condition: "ms > 0" }
            nap: { kind: sleep, depends_on: check, duration: "{{ ms }}ms" }
            out: { kind: assign, depends_on: nap, value: "{{ index }}:{{ item }}" }
      done:
        {
          kind: finish,
          depends_on: each,
          output: ["{{ steps.each.output.0 }}", "{{ steps.each.output.1.index }}", "{{ steps.each.output.2 }}"],
        }
  expect: { output: ["0:120", 1, "2:10"] }

iterate-and-batch:
  workflow:
    steps:
      start: *start
      grow:
        kind: iterate
        depends_on: start
        until: "last >= 4"
        collect: { into: squares }
        body: { steps: { square: { kind: assign, value: "CEL: iteration * iteration" } } }
      groups:
        kind: batch
        depends_on: start
        over: [{ t: b }, { t: a }, { t: b }]
        by: t
        body: { steps: { label: { kind: assign, value: "CEL: item[0].t + string(size(item))" } } }
      done: { kind: finish, depends_on: [grow, groups], output: ["{{ vars.squares }}", "{{ steps.groups.output }}"] }
  expect: { output: [[0, 1, 4], [b2, a1]] }

race-cancels-the-loser:
  workflow:
    steps:
      start: *start
      first:
        kind: race
        depends_on: start
        branches:
          broken: { steps: { x: { kind: fail } } }
          quick:
            {
              steps:
                { nap: { kind: sleep, duration: 20ms }, x: { kind: assign, depends_on: nap, value: "{{ branch }}" } },
            }
          slow:
            {
              steps:
                {
                  nap: { kind: sleep, duration: 600ms },
                  x: { kind: http, depends_on: nap, url: "{{ inputs.stub }}/late", allow_private: true },
                },
            }
      linger: { kind: sleep, depends_on: first, duration: 700ms }
      done: { kind: finish, depends_on: linger, output: "{{ steps.first.output }}" }
  expect: { output: { winner: quick, output: quick }, calls: { /late: 0 } }

retry-counts-attempts:
  workflow:
    steps:
      start: *start
      call:
        {
          kind: http,
          depends_on: start,
          url: "{{ inputs.stub }}/flaky?fail=2",
          allow_private: true,
          retry: { max: 3, backoff: 20ms },
        }
      done: { kind: finish, depends_on: call, output: ["{{ steps.call.attempt }}", "{{ steps.call.output.status }}"] }
  expect: { output: [3, 200], calls: { /flaky: 3 } }

large-output-reads-as-inline:
  workflow:
    steps:
      start: *start
      get: { kind: http, depends_on: start, url: "{{ inputs.stub }}/big?size=300000", allow_private: true }
      done: { kind: finish, depends_on: get, output: "CEL: size(steps.get.output.body)" }
  expect: { output: 300000 }

send-back-loop-keeps-vars-and-renews-keys:
  workflow:
    steps:
      start: *start
      draft: { kind: assign, depends_on: start, writes: keys, mode: append, value: "{{ env.idempotency_key }}" }
      review: { kind: branch, depends_on: draft, cases: [{ when: "size(vars.keys) < 3", goto: draft }], default: done }
      done: { kind: finish, depends_on: review, output: "${ $count($distinct(vars.keys)) }" }
  expect: { output: 3 }
