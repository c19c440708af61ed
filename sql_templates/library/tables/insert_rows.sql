/*
Internal: inserts a transform's rows for a range of dates, matching columns by name.

A row outside the range raises, unless `p_drops_strays`. The check sits in the SELECT list: in a WHERE clause BigQuery
could move it below the transform's own filters.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.insert_rows`(
  p_table_id STRING, p_layout {{ types.layout }}, p_transform_id STRING, p_start DATE, p_end DATE, p_drops_strays BOOL
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_date STRING DEFAULT `{{ library }}.quoted`(p_layout.date_column);
  DECLARE v_in_range STRING DEFAULT `{{ library }}.date_filter_sql`(
    p_layout.date_column, p_layout.date_type, p_start, p_end
  );
  DECLARE v_guarded_date STRING DEFAULT FORMAT(
    "IF(%s, %s, ERROR(CONCAT(%T, IFNULL(CAST(%s AS STRING), 'NULL'), %T)))",
    v_in_range,
    v_date,
    FORMAT('%s returned a row whose %s is ', p_transform_id, p_layout.date_column),
    v_date,
    FORMAT(
      ', outside %t to %t. Filter on start_date and end_date, or set on_rows_outside_range to drop.', p_start, p_end
    )
  );

  EXECUTE IMMEDIATE FORMAT(
    'INSERT INTO `%s` (%s%s) SELECT %s%s FROM %s AS bqtools_row%s',
    p_table_id, v_date, p_layout.insert_names,
    IF(p_drops_strays, v_date, v_guarded_date), p_layout.insert_values,
    `{{ library }}.call_sql`(p_transform_id, p_start, p_end),
    IF(p_drops_strays, CONCAT(' WHERE ', v_in_range), '')
  );
END
