/*
Internal: the record of a partition that no run wrote. It counts as built if it is newer than everything in its window.
If the source lacks its date, the record names an input of the worst kind, which then reads as vanished.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.adopted_record`(
  p_date DATE, p_row_count INT64, p_written_at TIMESTAMP,
  p_inputs {{ types.inputs }}, p_inputs_modified_at TIMESTAMP, p_has_own_input BOOL
)
RETURNS {{ types.record }}
AS (
  STRUCT(
    ARRAY_CONCAT(
      IFNULL(p_inputs, []),
      IF(p_has_own_input, [], [STRUCT(0 AS source, p_date AS source_date, 3 AS kind, 1 AS version)])
    ) AS inputs,
    p_row_count AS row_count,
    p_written_at AS built_at,
    CURRENT_TIMESTAMP() AS recorded_at,
    CAST(NULL AS STRING) AS revision,
    IFNULL(p_written_at < p_inputs_modified_at, FALSE) AS is_stale
  )
)
OPTIONS (description = {{ description | literal }})
