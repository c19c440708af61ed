/*
Internal: the state rows of dates that were built from the given source versions. A NULL revision means adopted.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE TABLE FUNCTION `{{ library }}.date_records`(
  p_built {{ types.built_dates }}, p_source_dates {{ types.source_dates }}, p_lookback INT64, p_lookahead INT64,
  p_revision STRING
)
OPTIONS (description = {{ description | literal }})
AS (
  SELECT partition_date, record.*
  FROM (
    SELECT
      b.partition_date,
      IF(
        p_revision IS NULL,
        `{{ library }}.adopted_record`(
          b.partition_date, b.row_count, b.built_at, w.inputs, w.modified_at, w.has_own_input
        ),
        STRUCT(
          IFNULL(w.inputs, []) AS inputs, b.row_count, b.built_at, CURRENT_TIMESTAMP() AS recorded_at,
          p_revision AS revision, FALSE AS is_stale
        )
      ) AS record
    FROM (SELECT built.* FROM UNNEST(p_built) AS built) AS b
    LEFT JOIN `{{ library }}.source_windows`(
      p_source_dates, p_lookback, p_lookahead
    ) AS w ON b.partition_date = w.partition_date
  )
)
