/*
Internal: copies rows of a table into its successor, which has `p_columns`. A statement may write 4,000 partitions, and
the rows with no date are one more.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/tables/types.sql' as table_types %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.copy_history`(
  p_table_id STRING, p_existing {{ types.layout }}, p_history {{ table_types.history }}, p_columns {{ types.columns }},
  p_date_type STRING
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_date STRING DEFAULT `{{ library }}.quoted`(p_history.date_column);
  DECLARE v_rows {{ types.layout }} DEFAULT STRUCT(
    p_existing.columns, p_history.date_column, p_history.date_type, p_existing.clustering, '' AS insert_names,
    '' AS insert_values
  );
  DECLARE v_insert STRING;

  CALL `{{ library }}.match_columns`(p_columns, v_rows);
  SET v_insert = FORMAT(
    'INSERT INTO `%s` (%s%s) SELECT %s%s FROM `%s` AS bqtools_row',
    {{ ids.own_table('p_table_id', 'new') }}, v_date, v_rows.insert_names,
    `{{ library }}.cast_sql`(v_date, p_history.date_type, p_date_type), v_rows.insert_values, p_table_id
  );

  FOR v_part IN (
    SELECT
      `{{ library }}.range_filter_sql`(p_history.date_column, p_history.date_type, first_date, last_date) AS days
    FROM (
      SELECT MIN(one_date) AS first_date, MAX(one_date) AS last_date
      FROM (
        SELECT one_date, DIV(ROW_NUMBER() OVER (ORDER BY one_date) - 1, 4000) AS part_number
        FROM UNNEST(p_history.dates) AS one_date
      )
      GROUP BY part_number
    )
  ) DO
    EXECUTE IMMEDIATE FORMAT('%s WHERE %s AND %s', v_insert, p_history.condition, v_part.days);
  END FOR;
  IF p_history.has_null_date THEN
    EXECUTE IMMEDIATE FORMAT('%s WHERE %s AND %s IS NULL', v_insert, p_history.condition, v_date);
  END IF;
END
