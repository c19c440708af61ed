-- For each date, every input that it was built from or would read now: `was` as on record, and `now`.
SELECT
  partition_date,
  source,
  source_date,
  STRUCT(
    source,
    source_date,
    CASE
      WHEN recorded.kind IS NULL AND NOT is_assumed THEN NULL
      WHEN NOT is_sharded THEN 'partition'
      -- Of a shard that nobody saw, assume the worst kind, so that any other takes its place.
      ELSE COALESCE(recorded.kind, kind, 'intraday')
    END AS kind,
    CASE
      WHEN is_newly_watched THEN version
      WHEN recorded.source IS NOT NULL THEN recorded.version
      WHEN is_assumed THEN IF(is_as_built, version, NULL)
      ELSE 0
    END AS version,
    IF(is_as_built, IFNULL(recorded.row_count, row_count), recorded.row_count) AS row_count,
    COALESCE(days, recorded.days, 1) AS days,
    CASE
      -- An hour that expires leaves no trace, so an adopted date is taken to have had its first.
      WHEN is_adopted AND recorded.source IS NULL AND hours > 0 THEN hours | 1
      WHEN is_as_built AND recorded.row_count IS NULL THEN hours
      ELSE IFNULL(recorded.hours, 0)
    END AS hours,
    recorded.loss,
    recorded.fewest_rows,
    recorded.seen_version,
    recorded.seen_rows
  ) AS was,
  STRUCT(
    kind,
    IFNULL(version, 0) AS version,
    IFNULL(row_count, 0) AS row_count,
    IFNULL(hours, 0) AS hours,
    IFNULL(is_streaming, FALSE) AS is_streaming,
    -- The upstream record speaks only for rows that it has known of.
    CASE
      WHEN whole_since > recorded_at AND recorded.row_count > 0 AND recorded.version != version THEN 'lost'
      WHEN vouches_since <= recorded_at AND (recorded.version IS NOT NULL OR row_count > 0) THEN upstream_says
    END AS upstream_says
  ) AS now,
  IFNULL(is_watched, FALSE) AS is_watched,
  IFNULL(may_lose, '*' IN UNNEST(@flow.options.allow_history_loss)) AS may_lose,
  IFNULL(accepts_doubt, FALSE) AS accepts_doubt,
  source = 0 AND source_date = partition_date AND partition_date IN UNNEST(@halved) AS is_halved,
  IFNULL(modified_at > built_at, FALSE) AS came_after_build,
  is_newly_watched,
  IF(is_in_window, lacks_column, NULL) AS lacks_column,
  is_in_window,
  IFNULL(partition_date BETWEEN first_date AND last_date, FALSE) AS is_own,
  IF(is_in_window, size_bytes, 0) AS size_bytes,
  partition_date = DATE_SUB(first_date, INTERVAL lookahead_days DAY) AS is_first_reader
FROM (
  SELECT
    *,
    was_surely_read OR is_newly_watched AS is_assumed,
    CASE
      WHEN is_newly_watched THEN TRUE
      WHEN recorded.source IS NOT NULL THEN recorded.version = version
      WHEN is_adopted THEN modified_at <= written_at
      ELSE was_surely_read
    END AS is_as_built
  FROM (
    SELECT
      pair.*,
      seen.* EXCEPT (source, source_date),
      s.is_sharded, s.is_watched, s.vouches_since, s.may_lose,
      d.is_adopted, d.written_at, d.built_at, d.recorded_at, d.accepts_doubt,
      -- No record says whether the date read this input. It did if it is adopted or its rebuild would halve it. And a
      -- date of format 1 is not rebuilt just because a time zone now widens its window.
      IFNULL(
        d.is_adopted OR d.partition_date IN UNNEST(@halved) OR (
          d.is_migrating AND d.built_at IS NOT NULL AND DATE_DIFF(pair.source_date, pair.partition_date, DAY)
          NOT BETWEEN -@flow.options.lookback_days AND @flow.options.lookahead_days
        ),
        FALSE
      ) AS was_surely_read,
      -- A new source brings in all its inputs, and a wider window those that were there all along. They do not count as
      -- a change of a date that an edit has outdated, which is for the budget to decide, or of one that is not rebuilt
      -- unasked.
      IFNULL(
        (d.reads_otherwise OR d.is_migrating) AND NOT d.is_adopted AND NOT pair.is_on_record
        AND (seen.modified_at <= d.last_built_at OR ((seen.source != 0 OR d.is_reordered) AND known.source IS NULL))
        AND (built.has_old_definition OR NOT built.follows_changes),
        FALSE
      ) AS is_newly_watched
    FROM (
      SELECT
        partition_date, source, source_date,
        ARRAY_AGG(was IGNORE NULLS ORDER BY is_borrowed)[SAFE_OFFSET(0)] AS recorded,
        LOGICAL_OR(is_in_window) AS is_in_window,
        LOGICAL_OR(was.source IS NOT NULL AND NOT is_borrowed) AS is_on_record
      FROM (
        SELECT partition_date, was.source, was.source_date, was, is_borrowed, FALSE AS is_in_window
        FROM recorded_inputs
        UNION ALL
        SELECT partition_date, source, source_date, NULL AS was, FALSE AS is_borrowed, TRUE AS is_in_window
        FROM `{{ library }}.source_windows`(@observation, @flow.options)
        UNION ALL
        -- An adopted date that the main source lacks was built from an input that is lost, as were its neighbours.
        SELECT
          reader, 0 AS source, lacking.partition_date AS source_date, NULL AS was, FALSE AS is_borrowed,
          FALSE AS is_in_window
        FROM known_dates AS lacking
        CROSS JOIN
          UNNEST(
            GENERATE_DATE_ARRAY(
              DATE_SUB(lacking.partition_date, INTERVAL @flow.options.lookahead_days DAY),
              DATE_ADD(lacking.partition_date, INTERVAL @flow.options.lookback_days DAY)
            )
          ) AS reader
        WHERE lacking.is_adopted AND lacking.partition_date NOT IN (
          SELECT own_date
          FROM source_days AS main, UNNEST([main.first_date, main.last_date]) AS own_date
          WHERE main.source = 0 AND main.kind IS NOT NULL
        )
        UNION ALL
        SELECT halved, 0 AS source, halved AS source_date, NULL AS was, FALSE AS is_borrowed, FALSE AS is_in_window
        FROM UNNEST(@halved) AS halved
      )
      GROUP BY partition_date, source, source_date
    ) AS pair
    LEFT JOIN source_days AS seen ON pair.source = seen.source AND pair.source_date = seen.source_date
    LEFT JOIN known_dates AS d ON pair.partition_date = d.partition_date
    LEFT JOIN date_dependencies AS built ON pair.partition_date = built.partition_date
    LEFT JOIN (SELECT DISTINCT was.source FROM recorded_inputs) AS known ON pair.source = known.source
    -- A source that the flow no longer names, or that has no versions, is not watched: its record stands as it is.
    LEFT JOIN (
      SELECT named.*, @observation.sources[OFFSET(position)].is_versioned AS is_watched
      FROM UNNEST(@flow.sources) AS named WITH OFFSET AS position
    ) AS s ON pair.source = s.source
  )
)
