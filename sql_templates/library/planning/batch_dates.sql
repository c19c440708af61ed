/*
Internal: groups dates into unbroken ranges of at most `p_batch_days`, oldest first. With `p_can_update`, dates that are
due only for settling form ranges of their own.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.batch_dates`(
  p_reasons {{ types.reasons }}, p_batch_days INT64, p_can_update BOOL
)
RETURNS {{ types.batches }}
AS (
  ARRAY(
    SELECT AS STRUCT MIN(one_date) AS start_date, MAX(one_date) AS end_date, is_update
    FROM (
      SELECT *, DIV(ROW_NUMBER() OVER (PARTITION BY is_update, island ORDER BY one_date) - 1, p_batch_days) AS part
      FROM (
        SELECT *, UNIX_DATE(one_date) - ROW_NUMBER() OVER (PARTITION BY is_update ORDER BY one_date) AS island
        FROM (SELECT r.date AS one_date, p_can_update AND r.reason = 'settle' AS is_update FROM UNNEST(p_reasons) AS r)
      )
    )
    GROUP BY is_update, island, part
    ORDER BY start_date
  )
)
OPTIONS (description = {{ description | literal }})
