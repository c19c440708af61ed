# `bqtools test` runs this on the embedded engine. Columns that a row leaves out are NULL.
flow: revenue
name: sums each country's orders of a day
given:
  orders:
    - {order_date: 2026-01-01, country: FI, amount: 30}
    - {order_date: 2026-01-01, country: FI, amount: 100}
    - {order_date: 2026-01-02, country: DE, amount: 5}
expect:
  - {order_date: 2026-01-01, country: FI, orders: 2, large_orders: 1, amount: 130}
  - {order_date: 2026-01-02, country: DE, orders: 1, large_orders: 0, amount: 5}
