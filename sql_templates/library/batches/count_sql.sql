/*
Internal: a query for the rows that a table holds on each of some dates, empty ones included. It takes the same dates as
`@dates`, and reads the partition column alone.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.count_sql`(
  p_table_id STRING, p_layout {{ types.layout }}, p_dates ARRAY<DATE>
)
RETURNS STRING
AS (
  FORMAT(
    '''SELECT partition_date, IFNULL(row_count, 0) AS row_count
    FROM UNNEST(@dates) AS partition_date
    LEFT JOIN (
      SELECT partition_date, COUNT(*) AS row_count
      FROM (SELECT %s AS partition_date FROM `%s` AS bqtools_row WHERE %s)
      GROUP BY partition_date
    ) AS found USING (partition_date)''',
    `{{ library }}.day_sql`(p_layout.date_column, p_layout.date_type),
    p_table_id,
    `{{ library }}.dates_filter_sql`(p_layout.date_column, p_layout.date_type, p_dates)
  )
)
OPTIONS (description = {{ description | literal }})
