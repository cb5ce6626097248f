workflow: sales-report.yaml
tests:
  - name: totals each region, the largest first
    inputs:
      csv: |
        region,amount
        south,80
        north,120
        north,45
    expect:
      output:
        - {region: north, sales: 2, amount: 165}
        - {region: south, sales: 1, amount: 80}
