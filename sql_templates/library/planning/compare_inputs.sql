/*
Internal: compares the versions that a date was built from with today's.

A source date is lost when its best recorded shard has vanished with no equal or better kind in its place, or its
partition has vanished from before the source's first date. Lost inputs never count as a change. The date is held when
its own input is lost, or when lost inputs are all that it had.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.compare_inputs`(
  p_date DATE, p_recorded {{ types.inputs }}, p_current {{ types.inputs }}, p_sources {{ types.sources }},
  p_lookback INT64, p_lookahead INT64
)
RETURNS STRUCT<is_changed BOOL, is_held BOOL>
AS ((
  SELECT AS STRUCT
    COUNTIF(differs AND NOT is_lost) > 0 AS is_changed,
    COUNTIF(is_lost AND (source_date = p_date OR ARRAY_LENGTH(p_current) = 0)) > 0 AS is_held
  FROM (
    SELECT
      i.source_date,
      BIT_XOR(i.version) != 0 AS differs,
      -- Kind 9 stands for none.
      MIN(IF(position < ARRAY_LENGTH(p_recorded), i.kind, 9)) < MIN(IF(position < ARRAY_LENGTH(p_recorded), 9, i.kind))
      AND i.source_date < MIN(s.lost_before) AS is_lost
    FROM UNNEST(ARRAY_CONCAT(p_recorded, p_current)) AS i WITH OFFSET AS position, UNNEST(p_sources) AS s
    WHERE
      s.source = i.source
      AND s.is_versioned
      AND DATE_DIFF(i.source_date, p_date, DAY) BETWEEN -p_lookback AND p_lookahead
    GROUP BY i.source, i.source_date
  )
))
OPTIONS (description = {{ description | literal }})
