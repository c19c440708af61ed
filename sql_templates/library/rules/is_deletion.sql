/*
Internal: whether a partition that has just lost most or all of its rows was deleted on purpose. Retention works from
the oldest end, so it would have taken the day before first.

- `p_day_before_rows`: what that day holds now, if it is not lost itself.
- `p_skips_one_day`: the day before is all that stands between this date and those that retention has taken. That is
  how a purge looks that has missed a night.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.is_deletion`(
  p_was {{ types.recorded_input }}, p_day_before_rows INT64, p_skips_one_day BOOL
)
RETURNS BOOL
AS (
  IFNULL(
    p_was.loss IS NULL AND p_was.kind = 'partition' AND p_was.days = 1
    AND 2 * p_day_before_rows >= p_was.row_count AND NOT p_skips_one_day,
    FALSE
  )
)
OPTIONS (description = {{ description | literal }})
