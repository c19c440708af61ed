-- The comparison of each date that has rows. The sums by column tell which columns differ.
SELECT
  IFNULL(
    ARRAY_AGG(
      STRUCT(partition_date AS date, table_rows, transform_rows, is_reordered, stored_gap AS stored, ranged, digests)
    ),
    []
  ) AS comparisons
FROM (
  SELECT
    partition_date,
    MAX(IF(pair = 'stored', own_rows, 0)) AS table_rows,
    MAX(daily_rows) AS transform_rows,
    LOGICAL_OR(is_reordered) AS is_reordered,
    ARRAY_AGG(IF(pair = 'stored', difference, NULL) IGNORE NULLS)[SAFE_OFFSET(0)] AS stored_gap,
    ARRAY_AGG(IF(pair = 'ranged', difference, NULL) IGNORE NULLS)[SAFE_OFFSET(0)] AS ranged,
    MAX(IF(pair = 'stored', digests, NULL)) AS digests
  FROM (
    SELECT
      partition_date,
      pair,
      MAX(own_rows) AS own_rows,
      MAX(daily_rows) AS daily_rows,
      MAX(order_gap) != 0 AS is_reordered,
      STRUCT(
        MAX(extra_rows) AS extra_rows,
        MAX(missing_rows) AS missing_rows,
        IFNULL(
          ARRAY_AGG(
            IF(
              own_rows = daily_rows AND (text_gap != 0 OR ABS(float_gap) > 1e-10 * float_size),
              @names[OFFSET(position)],
              NULL
            ) IGNORE NULLS ORDER BY position LIMIT 8
          ),
          []
        ) AS columns,
        MAX(extra_row) AS extra_row,
        MAX(missing_row) AS missing_row
      ) AS difference,
      STRING_AGG(FORMAT('%d %.11e', text_digest, float_digest), ';' ORDER BY position) AS digests
    FROM (
      SELECT
        partition_date,
        pair,
        position,
        COUNTIF(weight = 1) AS own_rows,
        COUNTIF(weight = -1) AS daily_rows,
        CAST(SUM(IF(net > 0, net / cluster_rows, 0)) AS INT64) AS extra_rows,
        CAST(SUM(IF(net < 0, -net / cluster_rows, 0)) AS INT64) AS missing_rows,
        MIN(IF(position = 0 AND net > 0 AND weight = 1, row_text, NULL)) AS extra_row,
        MIN(IF(position = 0 AND net < 0 AND weight = -1, row_text, NULL)) AS missing_row,
        SUM(weight * order_digest) AS order_gap,
        SUM(weight * MOD(FARM_FINGERPRINT(text), 1000000)) AS text_gap,
        SUM(IF(net = 0, 0, weight * floats[OFFSET(position)])) AS float_gap,
        SUM(IF(net = 0, 0, ABS(floats[OFFSET(position)]))) AS float_size,
        SUM(IF(weight = -1, MOD(FARM_FINGERPRINT(text), 1000000), 0)) AS text_digest,
        SUM(IF(weight = -1, ABS(floats[OFFSET(position)]), 0)) AS float_digest
      FROM netted_rows
      CROSS JOIN UNNEST(texts) AS text WITH OFFSET AS position
      GROUP BY partition_date, pair, position
    )
    GROUP BY partition_date, pair
  )
  GROUP BY partition_date
)
