-- Each row stands in one or two pairs, with a weight: the table or the wide call counts 1, and the daily call -1. Rows
-- whose texts are equal and whose floats are close form a cluster, and `net` is what is left of a cluster's weights.
SELECT *, SUM(weight) OVER same_cluster AS net, COUNT(*) OVER same_cluster AS cluster_rows
FROM (
  SELECT
    *,
    COUNTIF(is_apart) OVER (PARTITION BY partition_date, pair, row_key ORDER BY roughly, total) AS cluster_number
  FROM (
    SELECT
      *,
      EXISTS(
        SELECT 1
        FROM UNNEST(floats) AS x WITH OFFSET AS position
        WHERE ABS(x - previous_floats[SAFE_OFFSET(position)]) > 1e-10 * GREATEST(1, ABS(x))
      ) AS is_apart
    FROM (
      SELECT
        *,
        LAG(floats) OVER (PARTITION BY partition_date, pair, row_key ORDER BY roughly, total) AS previous_floats
      FROM (
        SELECT
          * EXCEPT (ordered_texts),
          IF(side = 'daily', -1, 1) AS weight,
          MD5(TO_JSON_STRING(texts)) AS row_key,
          MOD(FARM_FINGERPRINT(TO_JSON_STRING(ordered_texts)), 1000000) AS order_digest,
          (
            SELECT STRING_AGG(IF(x = 0, '0e0', FORMAT('%.5e', x)), ' ' ORDER BY position)
            FROM (SELECT ROUND(y, 6) AS x, position FROM UNNEST(floats) AS y WITH OFFSET AS position)
          ) AS roughly,
          (SELECT SUM(x * SQRT(position + 1)) FROM UNNEST(floats) AS x WITH OFFSET AS position) AS total
        FROM (
          SELECT
            *,
            ARRAY(
              SELECT STRING_AGG(line, '\n' ORDER BY line)
              FROM UNNEST(ordered_texts) AS text WITH OFFSET AS position, UNNEST(SPLIT(text, '\n')) AS line
              GROUP BY position
              ORDER BY position
            ) AS texts
          FROM read_rows
        )
        CROSS JOIN UNNEST(['stored', 'ranged']) AS pair
        WHERE side IN ('daily', IF(pair = 'stored', 'table', 'wide'))
      )
    )
  )
)
WINDOW same_cluster AS (PARTITION BY partition_date, pair, row_key, cluster_number)
