# yaml-language-server: $schema=bqtools.schema.json
name: {{ name }}  # Marks this project's scheduled queries. Keep it.
project: {{ project }}
regions: [{{ region }}]

flows:
  orders:
    source: sample.raw_orders
    # Deploy makes the source from this if it is missing. Remove it when you point `source` at your own table.
    sample_source: {sql: samples/raw_orders.sql, partition_expression: order_date}
    transform: transforms/orders.sql
    destination: marts.orders
    destination_table_options:
      partition_expression: order_date
      description: One row for each order that was not cancelled.
    schedule: every 1 hours

  revenue:
    source: marts.orders  # The destination of `orders`, so this runs after it, on the same schedule.
    transform: transforms/revenue.sql
    destination: marts.revenue
    variables:
      large_order: 100
