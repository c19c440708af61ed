/*
Internal: an INSERT of a transform's rows, with one call for each range. The dates are literals, which BigQuery can
always prune on. `p_dates` are those of the ranges that are wanted, or NULL for all.

A row outside its call's range raises, unless `p_drops_strays`. The check sits in the SELECT list: in a WHERE clause
BigQuery could move it below the transform's own filters. The alias keeps the function's name from hiding a column of
the same name.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.insert_sql`(
  p_table_id STRING, p_layout {{ types.layout }}, p_transform_id STRING, p_ranges {{ types.ranges }},
  p_dates ARRAY<DATE>, p_drops_strays BOOL
)
RETURNS STRING
AS ((
  SELECT
    CONCAT(
      FORMAT('INSERT INTO `%s` (`%s`%s) ', p_table_id, p_layout.date_column, p_layout.insert_names),
      STRING_AGG(
        CONCAT(
          FORMAT(
            "SELECT IF(%s, `%s`, ERROR(CONCAT(%T, IFNULL(CAST(`%s` AS STRING), 'NULL'), %T)))",
            in_range,
            p_layout.date_column,
            FORMAT('rows_outside_range: %s returned a row whose %s is ', p_transform_id, p_layout.date_column),
            p_layout.date_column,
            FORMAT(', outside %t to %t.', start_date, end_date)
          ),
          p_layout.insert_values,
          FORMAT(' FROM `%s`(%T, %T) AS bqtools_row', p_transform_id, start_date, end_date),
          CASE
            WHEN p_drops_strays THEN CONCAT(' WHERE ', ARRAY_TO_STRING([in_range, wanted], ' AND '))
            WHEN wanted IS NOT NULL THEN FORMAT(' WHERE (%s) IS NOT TRUE OR %s', in_range, wanted)
            ELSE ''
          END
        ),
        '\nUNION ALL ' ORDER BY start_date
      )
    )
  FROM (
    SELECT
      start_date,
      end_date,
      `{{ library }}.range_filter_sql`(p_layout.date_column, p_layout.date_type, start_date, end_date) AS in_range,
      IF(
        ARRAY_LENGTH(dates) BETWEEN 1 AND DATE_DIFF(end_date, start_date, DAY),
        `{{ library }}.dates_filter_sql`(p_layout.date_column, p_layout.date_type, dates),
        NULL
      ) AS wanted
    FROM (
      SELECT
        r.start_date,
        r.end_date,
        ARRAY(SELECT one_date FROM UNNEST(p_dates) AS one_date WHERE one_date BETWEEN r.start_date AND r.end_date)
          AS dates
      FROM UNNEST(p_ranges) AS r
    )
  )
))
OPTIONS (description = {{ description | literal }})
