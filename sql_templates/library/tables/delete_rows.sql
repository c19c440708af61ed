/*
Internal: deletes whole days. The alias keeps the table's name from hiding a column of the same name.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.delete_rows`(
  p_table_id STRING, p_layout {{ types.layout }}, p_start DATE, p_end DATE
)
OPTIONS (description = {{ description | literal }})
BEGIN
  EXECUTE IMMEDIATE FORMAT(
    'DELETE FROM `%s` AS bqtools_row WHERE %s', p_table_id,
    `{{ library }}.date_filter_sql`(p_layout.date_column, p_layout.date_type, p_start, p_end)
  );
END
