{% import 'library/state/table.sql' as state_table with context %}
-- The lock row. Of several, the one that was written last.
SELECT
  IF(
    lock_row.format_version > {{ stored_format }},
    ERROR('A newer bqtools library wrote the state table. Deploy that version again.'),
    STRUCT(
      lock_row.writer,
      totals.lock_rows != 1 AS is_damaged,
      totals.has_dates OR lock_row.source_id IS NOT NULL AS is_dated,
      STRUCT(lock_row.{{ state_table.fact_columns | join(', lock_row.') }}) AS facts,
      lock_row.whole_attempt AS attempt,
      lock_row.whole_build AS build,
      lock_row.whole_seen AS seen,
      (
        SELECT
          CONCAT(
            '[',
            STRING_AGG(
              FORMAT(
                'STRUCT(%T AS id, %T AS method, %s AS pulse)',
                p.id, p.method, `{{ library }}.pulse_sql`(p.id, p.method)
              ),
              ', '
            ),
            ']'
          )
        FROM (SELECT taken.* FROM state, UNNEST(state.whole_attempt.pulses) AS taken) AS p
        WHERE p.id IN (SELECT i.id FROM UNNEST(`{{ library }}.input_tables`(@flow)) AS i)
      ) AS pulses_sql,
      FORMAT(
        'SELECT TO_HEX(MD5(CONCAT(%s, %T)))',
        `{{ library }}.definitions_sql`(@flow), ARRAY_TO_STRING(@flow.options.allow_history_loss, ' ')
      ) AS checks_sql
    )
  ) AS memory
FROM (SELECT COUNTIF(partition_date IS NULL) AS lock_rows, COUNT(partition_date) > 0 AS has_dates FROM state) AS totals
LEFT JOIN (
  SELECT * FROM state WHERE partition_date IS NULL ORDER BY REGEXP_EXTRACT(writer, ' at (.*)') DESC LIMIT 1
) AS lock_row ON TRUE
