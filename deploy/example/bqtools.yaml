# Two flows in a chain. `bqtools deploy` uses the first target, dev; the workflow deploys prod.
name: shop
project: acme-data
regions: [eu]
max_gb_billed: 200

targets:
  dev:
    dataset_suffix: _dev
    schedule: false
    earliest_date: 2026-01-01
  prod: {}

flows:
  orders:
    source: raw.orders_
    transform: transforms/orders.sql
    destination: marts.orders
    destination_table_options:
      clustering_column_list: [customer_id]
      description: One row for each order, as it stood at the end of its day.
    assertions: [assertions/amount_is_positive.sql]
    schedule:
      when: every 1 hours
      service_account: bqtools-runner@acme-data.iam.gserviceaccount.com

  # It reads the table above, so it runs after it, in the same scheduled query.
  revenue:
    source: marts.orders
    transform: transforms/revenue.sql
    destination: marts.revenue
    execution_options: {lookback_days: 6}
    destination_table_options:
      description: Revenue of each day with orders, and of the seven days that end with it.
