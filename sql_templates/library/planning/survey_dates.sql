/*
Internal: gives every candidate date its reason, in one query over the state table.

Without `p_reads_partitions` the state is taken at its word, which saves two billed reads of INFORMATION_SCHEMA.
`needs_partitions` then says whether that was too trusting: the free row count disagrees, a date has failed, or dates
older than any record are due, which may have expired.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.survey_dates`(
  p_flow {{ types.flow }}, p_tables {{ types.tables }}, p_sources {{ types.sources }},
  p_source_dates {{ types.source_dates }}, p_first DATE, p_last DATE,
  p_reads_partitions BOOL, p_definitions STRING, OUT p_survey {{ types.survey }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_destination DEFAULT (SELECT t FROM UNNEST(p_tables) AS t WHERE t.id = p_flow.destination_id);
  -- An expiry among the table options counts only when this run applies them.
  DECLARE v_expiry_days FLOAT64 DEFAULT IF(
    p_flow.options.execution_mode = 'full' OR v_destination.id IS NULL,
    CAST(JSON_VALUE(p_flow.table_options, '$.partition_expiration_days') AS FLOAT64),
    NULL
  );

  EXECUTE IMMEDIATE FORMAT(
    '''WITH
      state AS (%s),
      partitions AS (SELECT partition_date, row_count, modified_at FROM (%s) WHERE partition_date IS NOT NULL),
      expiry AS (SELECT CAST(IFNULL(@expiry_days, %s) * 86400 AS INT64) AS seconds),
      recorded AS (
        SELECT
          MAX(writer) AS writer, MAX(lower_bound) AS lower_bound, MAX(format_version) AS format_version,
          MIN(partition_date) AS first_date, MAX(IF(built_at IS NULL, NULL, partition_date)) AS last_built,
          IFNULL(SUM(row_count), 0) AS row_count, COUNT(failure) > 0 AS has_failures
        FROM state
      ),
      run AS (
        SELECT
          CURRENT_TIMESTAMP() AS now,
          @sources[OFFSET(0)].first_date IS NOT NULL OR NOT @sources[OFFSET(0)].is_versioned AS has_source,
          @revision AS revision,
          @destination.created_at AS created_at,
          DATE(TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL expiry.seconds SECOND), 'UTC') AS expired_through,
          CASE
            WHEN @options.execution_mode = 'full' THEN NULL
            WHEN recorded.first_date IS NOT NULL THEN recorded.lower_bound
            ELSE IFNULL(present.first_date, IF(@options.execution_mode = 'date_range', @first_date, NULL))
          END AS lower_bound,
          IF(recorded.first_date IS NULL, present.last_date, recorded.last_built) AS last_built
        FROM recorded, expiry,
          (SELECT MIN(partition_date) AS first_date, MAX(partition_date) AS last_date FROM partitions) AS present
      ),
      candidates AS (
        SELECT partition_date FROM UNNEST(GENERATE_DATE_ARRAY(@first_date, @last_date)) AS partition_date
        UNION DISTINCT SELECT partition_date FROM state WHERE partition_date IS NOT NULL
        UNION DISTINCT SELECT partition_date FROM partitions
      ),
      known AS (
        SELECT
          partition_date, IFNULL(p.row_count, 0) AS row_count, s.failure, s.failure_key,
          IFNULL(w.inputs, []) AS inputs, IFNULL(w.is_streaming, FALSE) AS is_streaming,
          p.row_count > 0 AND recorded.first_date IS NULL AS is_adopted,
          -- Rows that turn up beside a state are not trusted as built, but they are history all the same.
          IF(
            p.row_count > 0 AND s.built_at IS NULL,
            `{{ library }}.adopted_record`(
              partition_date, p.row_count, IF(recorded.first_date IS NULL, p.modified_at, NULL),
              w.inputs, w.modified_at, w.has_own_input
            ),
            STRUCT(IFNULL(s.inputs, []) AS inputs, s.row_count, s.built_at, s.recorded_at, s.revision, s.is_stale)
          ) AS record
        FROM candidates
        LEFT JOIN `{{ library }}.source_windows`(@source_dates, @lookback, @lookahead) AS w USING (partition_date)
        LEFT JOIN state AS s USING (partition_date)
        LEFT JOIN partitions AS p USING (partition_date)
        CROSS JOIN recorded
      ),
      compared AS (
        SELECT
          *,
          `{{ library }}.compare_inputs`(
            partition_date, record.inputs, inputs, @sources, @lookback, @lookahead
          ) AS comparison,
          failure_key = `{{ library }}.failure_key`(
            inputs,
            `{{ library }}.is_settled_at`(
              partition_date, CURRENT_TIMESTAMP(), @options.settle_after_days, @options.time_zone
            ),
            @definitions
          ) AS would_fail_again
        FROM known
      ),
      judged AS (
        SELECT
          c.partition_date, c.row_count, c.record.built_at, c.is_adopted, c.failure,
          `{{ library }}.date_reason`(
            c.partition_date,
            STRUCT(
              c.record, c.row_count, c.comparison.is_changed, c.comparison.is_held, c.is_streaming,
              c.failure IS NOT NULL AS has_failed, c.would_fail_again
            ),
            run,
            @options
          ) AS reason
        FROM compared AS c CROSS JOIN run
      ),
      gathered AS (
        SELECT
          ARRAY_AGG(IF(reason IS NULL, NULL, STRUCT(partition_date, reason, built_at)) IGNORE NULLS) AS verdicts,
          ARRAY_AGG(IF(is_adopted, STRUCT(partition_date, row_count, built_at), NULL) IGNORE NULLS) AS adopted,
          ARRAY_AGG(IF(reason = 'failing', failure, NULL) IGNORE NULLS ORDER BY partition_date LIMIT 10) AS failures,
          MIN(IF(reason = 'new', partition_date, NULL)) AS first_new
        FROM judged
      )
    SELECT STRUCT(
      IFNULL(verdicts, []) AS verdicts, IFNULL(adopted, []) AS adopted, IFNULL(failures, []) AS failures,
      IF(
        format_version > 1, ERROR('A newer bqtools library wrote the state table. Deploy that version again.'), writer
      ) AS writer,
      run.lower_bound,
      has_failures,
      recorded.row_count != IFNULL(@destination.row_count, 0) OR has_failures
        OR IFNULL(first_new < recorded.first_date, FALSE) AS needs_partitions
    )
    FROM gathered, recorded, run''',
    `{{ library }}.state_sql`(p_flow.destination_id, p_tables),
    IF(
      p_reads_partitions,
      `{{ library }}.partitions_sql`(p_flow.destination_id),
      'SELECT partition_date, row_count, built_at AS modified_at FROM state WHERE row_count > 0'
    ),
    IF(
      p_reads_partitions,
      FORMAT(
        '''(SELECT MAX(SAFE_CAST(option_value AS FLOAT64)) FROM `%s`.INFORMATION_SCHEMA.TABLE_OPTIONS
        WHERE table_name = %T AND option_name = 'partition_expiration_days')''',
        {{ ids.dataset('p_flow.destination_id') }}, {{ ids.name('p_flow.destination_id') }}
      ),
      'NULL'
    )
  )
  INTO p_survey
  USING
    p_flow.options AS options, p_flow.options.lookback_days AS lookback, p_flow.options.lookahead_days AS lookahead,
    p_flow.revision AS revision, p_definitions AS definitions, p_sources AS sources, p_source_dates AS source_dates,
    p_first AS first_date, p_last AS last_date, v_destination AS destination, v_expiry_days AS expiry_days;
END
