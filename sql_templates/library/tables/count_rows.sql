/*
Internal: the rows that a table holds on each date of a range, empty dates included. It reads the partition column
alone.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.count_rows`(
  p_table_id STRING, p_layout {{ types.layout }}, p_start DATE, p_end DATE, p_built_at TIMESTAMP,
  OUT p_built {{ types.built_dates }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  EXECUTE IMMEDIATE FORMAT(
    '''SELECT ARRAY_AGG(STRUCT(partition_date, IFNULL(row_count, 0) AS row_count, @built_at AS built_at))
    FROM UNNEST(GENERATE_DATE_ARRAY(@start_date, @end_date)) AS partition_date
    LEFT JOIN (
      SELECT partition_date, COUNT(*) AS row_count
      FROM (SELECT %s AS partition_date FROM `%s` AS bqtools_row WHERE %s)
      GROUP BY partition_date
    ) AS counted USING (partition_date)''',
    `{{ library }}.day_sql`(p_layout.date_column, p_layout.date_type),
    p_table_id,
    `{{ library }}.date_filter_sql`(p_layout.date_column, p_layout.date_type, p_start, p_end)
  )
  INTO p_built
  USING p_start AS start_date, p_end AS end_date, p_built_at AS built_at;
END
