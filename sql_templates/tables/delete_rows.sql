/*
Internal: deletes whole days.
*/
{% import 'flow/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.delete_rows`(
  p_table_id STRING, p_layout {{ types.layout }}, p_start DATE, p_end DATE
)
OPTIONS (description = {{ description | literal }})
BEGIN
  EXECUTE IMMEDIATE FORMAT(
    'DELETE FROM `%s` WHERE %s', p_table_id,
    `{{ library }}.date_filter_sql`(p_layout.date_column, p_layout.date_type, p_start, p_end)
  );
END
