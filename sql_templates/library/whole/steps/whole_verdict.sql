-- One row: why the work is `due`, if it is, its price, and whether a budget stands in its way.
--
-- The price is what the last refresh read, grown with the inputs. Before that, and after an edit, it is their size.
SELECT
  *,
  is_budgeted AND price > @flow.options.max_source_gb * 1e9 AS is_refused,
  is_budgeted AND has_spent_today AND @flow.options.decision IS DISTINCT FROM 'rebuild'
  AND spent_bytes + price > @flow.options.max_rebuild_gb * 1e9 AS must_wait
FROM (
  SELECT
    *,
    due IS NOT NULL AND due != 'full' AND @table_condition != 'view' AS is_budgeted,
    IF(
      is_measured,
      CAST(tried.read_bytes * GREATEST(1, IFNULL(SAFE_DIVIDE(lookup_bytes, tried.input_bytes), 1)) AS INT64),
      GREATEST(lookup_bytes - IFNULL(@unread_bytes, 0), 0)
    ) AS price,
    (SELECT IFNULL(SUM(s.bytes), 0) FROM UNNEST(spending) AS s) AS spent_bytes,
    @table_condition != 'missing' AND EXISTS(
      SELECT 1 FROM UNNEST(spending) AS s WHERE DATE(s.spent_at, @flow.options.time_zone) = hashes.local_date
    ) AS has_spent_today
  FROM (
    SELECT
      *,
      CASE
        WHEN @flow.options.execution_mode = 'full' THEN 'full'
        WHEN tried.hashes.definition IS NULL THEN 'new'
        WHEN @table_condition = 'missing' THEN 'missing'
        WHEN tried.hashes.definition != hashes.definition THEN 'transform'
        WHEN tried.hashes.layout != hashes.layout THEN 'layout'
        WHEN tried.hashes.inputs != hashes.inputs OR ARRAY_LENGTH(unprobed) > 0 THEN 'changed'
        WHEN has_streamed THEN 'streaming'
        WHEN tried.refusal IN ('in_doubt', 'held') AND @flow.options.decision = 'rebuild' THEN 'decided'
        WHEN @table_condition = 'view' AND tried.refusal IS NOT NULL THEN 'retry'
        WHEN
          (@table_condition = 'view' OR tried.refusal IS NOT NULL)
          AND (tried.checks IS DISTINCT FROM @checks OR tried.table_modified_at != @destination.modified_at)
          THEN IF(tried.refusal IS NULL, 'transform', 'retry')
        WHEN tried.refusal IS NULL AND @table_condition = 'unfinished' THEN 'resumed'
        WHEN tried.refusal IS NULL AND @table_condition NOT IN ('sound', 'touched', 'view') THEN 'edited'
        WHEN
          tried.hashes.local_date != hashes.local_date
          AND (@flow.options.refresh_daily OR unversioned_ids IS NOT NULL)
          THEN 'daily'
        WHEN COALESCE(undeclared_names, unlisted_names) IS NOT NULL THEN 'unwatched'
      END AS due,
      IFNULL(tried.read_bytes > 0 AND tried.hashes.definition = hashes.definition, FALSE) AS is_measured
    FROM whole_facts
    CROSS JOIN (
      SELECT
        built_with, contents, spending, has_compared, edited_ids, unlisted_names,
        IFNULL(lookup_bytes, 0) AS lookup_bytes
      FROM dependency_facts
    )
    CROSS JOIN (SELECT @memory.attempt AS tried)
  )
)
