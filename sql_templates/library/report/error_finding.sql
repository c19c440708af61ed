/*
Internal: the finding of an error in a statement that ran the user's SQL. BigQuery's message may quote a row, so it is
a detail for the caller; the log gets only the fixed words that it opens with, if they are known.

The code is `refused` if no choice of dates would help, or if trying fewer would get around a limit that the user set.
*/
{% import 'library/types.sql' as types %}
{% set refusals = 'Access Denied|Not found|Quota exceeded|Custom quota exceeded|Exceeded rate limits|Billing has not'
  ~ '|Query exceeded limit for bytes billed|Cannot query over table|Unrecognized name|Table-valued function not found' %}
{% set other_causes = 'Resources exceeded|[Dd]ivision by zero|Bad \\w+ value|Invalid (?:date|timestamp)|int64 overflow'
  ~ '|Failed to parse input string|Array index|Scalar subquery produced more than one element' %}
{% set needed_window = 'outside_window: a row needs (look(?:ahead|back)_days: \\d+)' %}
CREATE OR REPLACE FUNCTION `{{ library }}.error_finding`(p_message STRING, p_step STRING, p_dates ARRAY<DATE>)
RETURNS {{ types.finding }}
AS (
  STRUCT(
    CASE
      WHEN REGEXP_CONTAINS(p_message, r'^(?:Query error: )?(?:{{ refusals }})') THEN 'refused'
      WHEN STRPOS(p_message, 'rows_outside_range: ') > 0 THEN 'rows_outside_range'
      WHEN REGEXP_CONTAINS(p_message, r'{{ needed_window }}') THEN 'outside_window'
      ELSE 'query_failed'
    END AS code,
    'error' AS level,
    p_dates AS dates,
    CONCAT(
      IFNULL(CONCAT('Building ', `{{ library }}.dates_text`(p_dates)), 'The run'), ' failed in ', p_step,
      CASE
        WHEN STRPOS(p_message, 'rows_outside_range: ') > 0
          THEN ': the transform returned a row for another date, or for none. Filter its rows on start_date and'
          || ' end_date. If a row can arrive in the source after its date, set lookahead_days and read that much'
          || ' further; if before, lookback_days. Only if such rows do not belong in the table, set'
          || ' on_rows_outside_range to drop.'
        WHEN REGEXP_CONTAINS(p_message, r'{{ needed_window }}')
          THEN ': a row arrived on that day, outside the window of its own date, which lacks it. It needs '
          || REGEXP_EXTRACT(p_message, r'{{ needed_window }}')
          || '. Set that or more and deploy, and the next run mends the table. Only if such rows do not belong in the'
          || ' table, filter them out, or set on_rows_outside_range to drop, and deploy.'
        ELSE CONCAT(
          IFNULL(
            CONCAT(' (', REGEXP_EXTRACT(p_message, r'^(?:Query error: )?({{ refusals }}|{{ other_causes }})'), ')'), ''
          ),
          '.'
        )
      END
    ) AS message,
    IF(
      REGEXP_CONTAINS(p_message, r'{{ needed_window }}'),
      NULL,
      LEFT(REPLACE(p_message, 'rows_outside_range: ', ''), 2000)
    ) AS detail
  )
)
OPTIONS (description = {{ description | literal }})
