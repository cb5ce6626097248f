name: sales-report
description: Totals a CSV of sales by region, largest first.

inputs:
  schema:
    type: object
    required: [csv]
    properties:
      csv: {type: string}
    examples: [{csv: "region,amount\nnorth,120\nsouth,80\nnorth,45"}]

steps:
  start: {kind: manual}
  rows: {kind: parse, depends_on: start, text: "{{ inputs.csv }}", format: csv}

  totals:
    kind: batch
    depends_on: rows
    over: "{{ steps.rows.output }}"
    by: region
    body:
      steps:
        total:
          kind: assign
          value: {region: "{{ item.0.region }}", sales: "CEL: size(item)", amount: "${ $sum(item.amount) }"}

  ranked: {kind: sort, depends_on: totals, over: "{{ steps.totals.output }}", by: amount, order: desc}
  done: {kind: finish, depends_on: ranked, output: "{{ steps.ranked.output }}"}
