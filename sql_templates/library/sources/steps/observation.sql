{% import 'library/types.sql' as types with context %}
{% import 'library/sources/kinds.sql' as kinds %}
{% import 'library/sources/packing.sql' as packing %}
-- Packs the rows of all sources, as `source_days` reads them, and says what is wrong with a source.
SELECT
  STRUCT(
    FROM_HEX(
      IF(SUM(input_count) > {{ types.max_dates }}, '', IFNULL(STRING_AGG(inputs, '' ORDER BY position), ''))
    ) AS inputs,
    ARRAY_AGG(
      STRUCT(source, is_versioned, is_utc, modified_at, undated_rows, lookback_days, lookahead_days) ORDER BY position
    ) AS sources,
    COALESCE(
      MIN(
        CASE
          WHEN is_sharded AND NOT has_metadata
            THEN FORMAT('The source does not exist: no table is named %sYYYYMMDD. Check the id.', id)
          WHEN NOT is_sharded AND is_table IS NULL
            THEN FORMAT('The source %s does not exist. Check the id; a sharded source ends in _.', id)
          WHEN
            NOT is_versioned
            AND (@options.execution_mode != 'date_range' OR @options.start_date IS NULL OR @options.end_date IS NULL)
            THEN CONCAT(
              'The source ', id, ' is not partitioned by time, so its dates are unknown. Name the partitioned or',
              ' sharded table behind it, or use execution_mode date_range with start_date and end_date.'
            )
        END
      ),
      IF(
        SUM(input_count) > {{ types.max_dates }},
        CONCAT(
          'The sources have more than {{ types.max_dates }} shards and partition dates, the most that a flow can',
          ' track. Let old ones expire, or name fewer sources.'
        ),
        NULL
      ),
      IF(
        SUM(input_count * (lookback_days + lookahead_days + 1)) > 2e6,
        FORMAT(
          'The windows over %d source dates hold more than 2,000,000 versions, the most that a flow can track. %s',
          SUM(input_count), 'Lower lookback_days or lookahead_days.'
        ),
        NULL
      )
    ) AS problem,
    ARRAY<{{ types.comparison }}>[] AS comparisons,
    {{ types.built_with }}[] AS built_with
  ) AS observation
FROM (
  SELECT
    s.*,
    position,
    GREATEST(@options.lookback_days, IFNULL(wider.lookback_days, 0)) AS lookback_days,
    GREATEST(@options.lookahead_days, IFNULL(wider.lookahead_days, 0)) AS lookahead_days,
    packed.inputs,
    packed.modified_at,
    IFNULL(packed.input_count, 0) AS input_count,
    packed.source_position IS NOT NULL AS has_metadata,
    s.is_sharded OR (IFNULL(s.is_table, FALSE) AND NOT IFNULL(packed.has_other_ids, FALSE)) AS is_versioned,
    s.id IN (SELECT utc_sources.id FROM utc_sources) AS is_utc,
    -- `__TABLES__` leaves out the streaming buffer, so what it counts beyond the dates is stored without one.
    IFNULL(GREATEST(packed.null_rows, LEAST(packed.other_rows, s.row_count - packed.dated_rows)), 0) AS undated_rows
  FROM UNNEST(@sources) AS s WITH OFFSET AS position
  LEFT JOIN (SELECT w.* FROM UNNEST(@options.wider_windows) AS w) AS wider ON s.id = wider.id
  LEFT JOIN (
    SELECT
      source_position,
      STRING_AGG(
        {{ packing.packed(
          position='source_position', day_number="DATE_DIFF(source_date, DATE '0001-01-01', DAY)", days='days',
          kind=packing.place('kind', kinds.names), is_negative='IF(version < 0, 1, 0)',
          version='IF(version < 0, -(version + 1), version)', row_count='row_count', hours='hours',
          size_bytes='size_bytes', modified_at='IFNULL(UNIX_MILLIS(modified_at), 0)',
          says=packing.place("IF(is_streaming, 'streaming', upstream_says)", packing.sayings),
          whole_since='IFNULL(UNIX_MILLIS(whole_since), 0)', lacks_column=packing.place('lacks_column', packing.lacks)
        ) | indent(8) }},
        '' ORDER BY source_date
      ) AS inputs,
      SUM(IF(source_date IS NULL, 0, days)) AS input_count,
      MAX(modified_at) AS modified_at,
      LOGICAL_OR(NOT STARTS_WITH(other_id, '__')) AS has_other_ids,
      SUM(IF(source_date IS NULL, 0, row_count)) AS dated_rows,
      SUM(IF(source_date IS NULL, row_count, 0)) AS other_rows,
      SUM(IF(other_id = '__NULL__', row_count, 0)) AS null_rows
    FROM listed_inputs
    GROUP BY source_position
  ) AS packed ON position = packed.source_position
)
