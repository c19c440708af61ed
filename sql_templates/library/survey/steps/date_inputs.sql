-- What its inputs say of each date, and `built_from` as it should now stand.
SELECT
  partition_date,
  ARRAY_AGG(IF(was.kind IS NULL AND NOT date_has_loss, NULL, noted) IGNORE NULLS ORDER BY source, source_date)
    AS built_from,
  LOGICAL_OR(loss IS DISTINCT FROM was.loss OR (date_has_loss AND is_unseen)) AS has_news,
  LOGICAL_OR(differs) AS is_changed,
  LOGICAL_OR(differs AND source = 0) AS has_changed_main_input,
  BIT_XOR(IF(differs AND source != 0, FARM_FINGERPRINT(FORMAT('%d %t %d', source, source_date, now.version)), 0))
    AS other_inputs_key,
  -- A lost input that only dwindles is no change. Nor is an old input that a wider window brings in.
  LOGICAL_OR(
    is_unseen AND CASE
      WHEN loss IS NULL THEN was.kind IS NOT NULL OR was.seen_version IS NOT NULL OR came_after_build
      ELSE was.loss IS NOT NULL AND now.row_count >= was.seen_rows AND now.kind IS NOT NULL
    END
  ) AS has_unseen_change,
  LOGICAL_OR(is_newly_watched) AS has_newly_watched_input,
  LOGICAL_OR(is_newly_watched AND came_after_build) AS has_overlooked_change,
  LOGICAL_OR(trend IN ('gone', 'beheaded', 'shrunk')) AS has_smaller_input,
  MAX(lacks_column) AS lacks_column,
  LOGICAL_OR(loss IS NOT NULL) AS has_loss,
  LOGICAL_OR(loss IS NOT NULL AND is_binding) AS has_binding_loss,
  COUNTIF(loss IN ('shrunk', 'doubtful')) > 0 AS has_doubtful_loss,
  COUNTIF(loss IN ('shrunk', 'doubtful') AND is_binding) > 0 AS has_binding_doubt,
  COUNTIF(loss IN ('expired', 'trimmed') AND was.loss IS NULL AND NOT (may_lose OR accepts_doubt)) > 0
    AS has_new_routine_loss,
  COUNTIF(was.loss IN ('expired', 'trimmed')) > 0 AS had_routine_loss,
  LOGICAL_OR(trend = 'unknown' AND now.kind = 'partition') AS has_unknown_rows,
  LOGICAL_OR(is_watched AND source = 0 AND source_is_empty) AS source_is_empty,
  LOGICAL_OR(is_in_window AND now.is_streaming) AS is_streaming,
  LOGICAL_OR(is_own AND (now.row_count > 0 OR now.is_streaming)) AS has_own_input,
  BIT_XOR(IF(is_in_window, now.version, 0)) AS versions,
  SUM(size_bytes) AS window_bytes,
  SUM(IF(source_date = partition_date, size_bytes, 0)) AS own_bytes,
  SUM(SUM(IF(is_first_reader, size_bytes, 0))) OVER (ORDER BY partition_date) AS bytes_so_far
FROM (
  SELECT
    *,
    is_watched AND loss IS NULL AND was.version IS DISTINCT FROM now.version AS differs,
    NOT may_lose OR (source = 0 AND source_is_empty) AS is_binding,
    is_watched AND IFNULL(was.seen_version, was.version) IS DISTINCT FROM now.version AS is_unseen,
    -- The size of an input that is not lost follows the source, so that a deletion is judged once. Its version stays
    -- until the date is rebuilt. The rows of a lost input that nobody counted are taken to be the source's usual.
    STRUCT(
      source,
      source_date,
      IF(loss IS NULL AND was.kind IS NOT NULL, IFNULL(now.kind, was.kind), was.kind) AS kind,
      was.version,
      CASE
        WHEN is_halved THEN GREATEST(2 * now.row_count + 2, IFNULL(usual_rows, 0))
        WHEN loss IS NOT NULL THEN COALESCE(was.row_count, usual_rows, 2)
        WHEN is_watched AND trend != 'unknown' THEN now.row_count
        ELSE was.row_count
      END AS row_count,
      was.days,
      IF(loss IS NULL AND is_watched, now.hours, was.hours) AS hours,
      loss,
      IF(loss IS NULL, NULL, LEAST(rows_left, IFNULL(was.fewest_rows, rows_left))) AS fewest_rows,
      IF(date_has_loss AND is_watched, now.version, was.seen_version) AS seen_version,
      IF(date_has_loss AND is_watched, now.row_count, was.seen_rows) AS seen_rows
    ) AS noted
  FROM (SELECT *, IF(trend = 'gone', 0, now.row_count) AS rows_left FROM judged_inputs)
)
GROUP BY partition_date
