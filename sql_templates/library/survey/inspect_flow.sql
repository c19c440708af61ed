/*
Internal: the billed look at a flow: the destination's partitions and expiry, and the definitions. It refuses a source
that is partitioned by integer range, whose partitions may look like dates.

The last writer is read with the partitions, so that the lock is lost if another run has changed them since.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
{% import 'library/state/table.sql' as state %}
CREATE OR REPLACE PROCEDURE `{{ library }}.inspect_flow`(
  p_flow {{ types.flow }}, p_destination {{ types.destination }}, OUT p_inspection {{ types.inspection }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_exists BOOL DEFAULT p_destination.created_at IS NOT NULL;
  DECLARE v_by_range STRING;
  DECLARE v_is_by_day BOOL;

  EXECUTE IMMEDIATE CONCAT(
    'WITH state AS (', {{ state.query('p_flow.destination_id', 'p_destination.has_state') }},
    '), tables AS (SELECT t.* FROM UNNEST(', `{{ library }}.tables_sql`([p_flow.destination_id]),
    ') AS t), partitions AS (SELECT * FROM (', `{{ library }}.partitions_sql`(p_flow.destination_id),
    ')), table_options AS (',
    FORMAT(
      'SELECT option_name, option_value FROM `%s`.INFORMATION_SCHEMA.TABLE_OPTIONS WHERE table_name = %T',
      {{ ids.dataset('p_flow.destination_id') }}, {{ ids.name('p_flow.destination_id') }}
    ),
    '), definitions AS (SELECT ',
    IF(
      p_destination.has_state AND ARRAY_LENGTH(p_flow.options.assertions) > 0,
      `{{ library }}.definitions_sql`(p_flow),
      "''"
    ),
    " AS revisions), sources_by_range AS (SELECT CAST(NULL AS STRING) AS id",
    (
      SELECT
        STRING_AGG(
          IF(
            s.is_sharded,
            '',
            FORMAT(
              """ UNION ALL SELECT %T FROM `%s`.INFORMATION_SCHEMA.COLUMNS
              WHERE table_name = %T AND is_partitioning_column = 'YES' AND data_type = 'INT64'""",
              s.id, {{ ids.dataset('s.id') }}, {{ ids.name('s.id') }}
            )
          ),
          ''
        )
      FROM UNNEST(p_flow.sources) AS s
    ),
    ')\n',
    r"""{% include 'library/survey/steps/inspection.sql' %}"""
  )
  INTO p_inspection, v_by_range, v_is_by_day
  -- An expiry among the table options counts only when this run applies them.
  USING IF(
    p_flow.options.execution_mode = 'full' OR NOT v_exists,
    CAST(JSON_VALUE(p_flow.table_options, '$.partition_expiration_days') AS FLOAT64),
    NULL
  ) AS expiry_days;

  IF v_by_range IS NOT NULL THEN
    RAISE USING MESSAGE = FORMAT(
      'The source %s is not partitioned by time but by integer range, so its dates are unknown. %s',
      v_by_range, 'Partition it on a DATE, DATETIME or TIMESTAMP column, or name another table.'
    );
  END IF;
  IF NOT v_is_by_day AND p_flow.options.execution_mode = 'full' THEN
    CALL `{{ library }}.count_undivided_table`(p_flow, p_inspection);
  END IF;
END
