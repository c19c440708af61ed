# A shop. `bqtools deploy` uses the first target, dev; the workflow deploys prod.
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

# Flows that read each other run in one scheduled query, upstream first.
defaults:
  schedule:
    when: every 1 hours
    service_account: bqtools-runner@acme-data.iam.gserviceaccount.com

flows:
  # Views tidy the raw tables, and store nothing.
  stg_products: {kind: view, transform: staging/products.sql, destination: staging.products}
  stg_customers: {kind: view, transform: staging/customers.sql, destination: staging.customers}
  stg_refunds: {kind: view, transform: staging/refunds.sql, destination: staging.refunds}

  # Tables are replaced whole, when something that they read has changed.
  products:
    kind: table
    transform: transforms/products.sql
    destination: marts.products
    assertions: [{unique: [product_id]}, {not_null: [price]}, {accepted_values: {price_band: [budget, premium]}}]
  customers:
    kind: table
    transform: transforms/customers.sql
    destination: marts.customers
    assertions: [{unique: [customer_id]}]
  customer_lifetime:
    kind: table
    transform: transforms/customer_lifetime.sql
    destination: marts.customer_lifetime

  # The rest is built date by date.
  orders:
    source: raw.orders_
    transform: transforms/orders.sql
    destination: marts.orders
    destination_table_options:
      clustering_column_list: [customer_id]
      description: One row for each order, as it stood at the end of its day.
    assertions: [assertions/amount_is_positive.sql, {unique: [order_id]}]
  refunds:
    source: stg_refunds
    transform: transforms/refunds.sql
    destination: marts.refunds
  revenue:
    source: orders
    transform: transforms/revenue.sql
    destination: marts.revenue
    execution_options: {lookback_days: 6}
    destination_table_options:
      description: Revenue of each day with orders, and of the seven days that end with it.
  monthly_revenue:
    source: orders
    transform: transforms/monthly_revenue.sql
    destination: marts.monthly_revenue
  running_revenue:
    source: orders
    transform: transforms/running_revenue.sql
    destination: marts.running_revenue
    previous_days: 1

  top_customers: {kind: view, transform: transforms/top_customers.sql, destination: marts.top_customers}
