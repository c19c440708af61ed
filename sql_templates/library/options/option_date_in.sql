/*
Internal: a date written as YYYY-MM-DD, YYYYMMDD, `today`, `yesterday` or days from today such as `-7d`, or NULL if
there is no such day. `p_time_zone` says when a day begins.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.option_date_in`(p_text STRING, p_time_zone STRING)
RETURNS DATE
AS (
  COALESCE(
    DATE_ADD(
      CURRENT_DATE(p_time_zone),
      INTERVAL CASE LOWER(p_text)
        WHEN 'today' THEN 0
        WHEN 'yesterday' THEN -1
        ELSE CAST(REGEXP_EXTRACT(p_text, r'^([+-]\d{1,4})[dD]$') AS INT64)
      END DAY
    ),
    SAFE_CAST(REGEXP_REPLACE(p_text, r'^(\d{4})(\d\d)(\d\d)$', r'\1-\2-\3') AS DATE)
  )
)
OPTIONS (description = {{ description | literal }})
