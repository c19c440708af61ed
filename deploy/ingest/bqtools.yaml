project: acme-data
regions: [eu]
flows:
  purchases:
    files:
      url: gs://acme-exports/ga4/daily/
      events_field: events
    actions:
      - filter:
          how:
            expression: "events.name == 'purchase'"
    destination: acme-data.marts.purchases
    outputs:
      - url: gs://acme-reports/purchases/
        format: parquet
