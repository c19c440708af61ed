-- The census, and the inputs that have lost something. As for a dated flow, a partition was deleted on purpose if the
-- day before it is as full, so only edges are at risk: the oldest of several with any row, the others with half.
-- A shard that vanishes is always lost. What lies before the `days` that the transform reads does not count.
WITH inputs AS (
  SELECT i.id, i.days, i.is_guarded, IFNULL(t.row_count, 0) AS row_count
  FROM (SELECT listed.* FROM UNNEST(`{{ library }}.input_tables`(@flow)) AS listed) AS i
  LEFT JOIN tables AS t ON i.id = t.id
),

recorded AS (
  SELECT c.* FROM UNNEST(@recorded) AS c
),

dated AS (
  SELECT
    id,
    MAX(input_date) AS last_date,
    COUNT(*) AS date_count,
    ARRAY_AGG(
      IF(rows_before IS NULL OR 2 * rows_before < row_count, STRUCT(input_date, row_count), NULL)
      IGNORE NULLS ORDER BY input_date LIMIT 50
    ) AS edges,
    COUNTIF(input_date <= recorded_last_date) AS older_date_count
  FROM (
    SELECT
      d.*,
      recorded.last_date AS recorded_last_date,
      MAX(d.row_count) OVER (
        PARTITION BY d.id ORDER BY UNIX_DATE(d.input_date) RANGE BETWEEN 1 PRECEDING AND 1 PRECEDING
      ) AS rows_before
    FROM input_dates AS d
    LEFT JOIN recorded ON d.id = recorded.id
  )
  GROUP BY id
),

lost_edges AS (
  SELECT was.id, MAX(was.input_date) AS last_lost_date
  FROM (
    SELECT c.id, e.input_date, e.row_count, place = 0 AND c.date_count > 1 AND NOT ENDS_WITH(c.id, '_') AS is_oldest
    FROM recorded AS c, UNNEST(c.edges) AS e WITH OFFSET AS place
  ) AS was
  LEFT JOIN input_dates AS now ON was.id = now.id AND was.input_date = now.input_date
  WHERE IF(was.is_oldest, 1, 2) * IFNULL(now.row_count, 0) < was.row_count
  GROUP BY was.id
)

SELECT
  ARRAY_AGG(STRUCT(i.id, i.row_count, d.last_date, d.date_count, IFNULL(d.edges, []) AS edges) ORDER BY i.id) AS census,
  IFNULL(
    ARRAY_AGG(
      IF(
        i.is_guarded AND IF(
          i.days IS NULL OR was.last_date IS NULL,
          2 * i.row_count < was.row_count OR lost.id IS NOT NULL
          OR (ENDS_WITH(i.id, '_') AND IFNULL(d.older_date_count, 0) < was.date_count),
          -- Retention has come into the window, if the oldest date that is left lies inside it.
          (i.row_count = 0 AND was.last_date >= window_start)
          OR (lost.id IS NOT NULL AND d.edges[SAFE_OFFSET(0)].input_date > window_start)
          OR lost.last_lost_date >= window_start
        ),
        STRUCT(i.id, i.row_count),
        NULL
      )
      IGNORE NULLS ORDER BY i.id
    ),
    []
  ) AS losses
FROM (SELECT *, DATE_SUB(CURRENT_DATE(@flow.options.time_zone), INTERVAL days DAY) AS window_start FROM inputs) AS i
LEFT JOIN dated AS d ON i.id = d.id
LEFT JOIN recorded AS was ON i.id = was.id
LEFT JOIN lost_edges AS lost ON i.id = lost.id
