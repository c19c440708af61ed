/*
Internal: whether a date is over `settle_after_days` old at a given time.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.is_settled_at`(
  p_date DATE, p_time TIMESTAMP, p_days INT64, p_time_zone STRING
)
RETURNS BOOL
AS (IFNULL(DATE_DIFF(DATE(p_time, p_time_zone), p_date, DAY) > p_days, FALSE))
OPTIONS (description = {{ description | literal }})
