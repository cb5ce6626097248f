workflow: refund.yaml
tests:
  - name: a charge is refunded once two people in finance agree
    payload: &warning
      body:
        type: radar.early_fraud_warning.created
        data: {object: {charge: ch_1, fraud_type: made_with_stolen_card, actionable: true}}
    mock:
      refund: [{output: {status: 503}}, {output: {json: {id: re_1}}}]
    events:
      - {after: 1h, approve: signoff, by: ada}
      - {after: 1d, approve: signoff, by: grace}
    expect:
      output: {refund: re_1, approved_by: [ada, grace]}
      steps: {refund: {attempt: 2, fields: {form: {charge: ch_1}}}}

  - name: one approval is not enough
    payload: *warning
    events:
      - {approve: signoff, by: ada}
    expect: {status: failed, elapsed: 3d, steps: {signoff: timeout, refund: {times: 0}}}
