/*
Internal: for a destination that is not partitioned by day, counts its rows on each date of the column that a `full` run
will partition it on. They are adopted like partitions of unknown age, so that the swap keeps what the source lacks.
*/
{% import 'library/tables/types.sql' as table_types %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.count_undivided_table`(
  p_flow {{ types.flow }}, INOUT p_inspection {{ types.inspection }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_columns {{ types.columns }};
  DECLARE v_existing, v_layout {{ types.layout }};
  DECLARE v_storage {{ table_types.storage }};
  DECLARE v_type STRING;
  DECLARE v_partitions STRING DEFAULT '';

  CALL `{{ library }}.describe_transform`(p_flow.transform_id, v_columns);
  CALL `{{ library }}.describe_table`(p_flow.destination_id, v_existing);
  CALL `{{ library }}.choose_layout`(v_columns, p_flow.table_options, v_existing, v_layout);
  SET v_type = (
    SELECT c.data_type FROM UNNEST(v_existing.columns) AS c WHERE LOWER(c.name) = LOWER(v_layout.date_column)
  );
  IF v_type IN ('DATE', 'DATETIME', 'TIMESTAMP') THEN
    CALL `{{ library }}.describe_storage`(p_flow.destination_id, v_storage);
    EXECUTE IMMEDIATE FORMAT(
      """SELECT IFNULL(STRING_AGG(FORMAT('%%t %%d 0', one_date, row_count), ';'), '')
      FROM (SELECT %s AS one_date, COUNT(*) AS row_count FROM `%s` AS bqtools_row WHERE %s AND %s GROUP BY 1)""",
      `{{ library }}.day_sql`(v_layout.date_column, v_type),
      p_flow.destination_id,
      `{{ library }}.range_filter_sql`(v_layout.date_column, v_type, DATE '1960-01-01', DATE '2159-12-31'),
      `{{ library }}.all_partitions_sql`(v_storage)
    )
    INTO v_partitions;
  END IF;

  SET p_inspection = STRUCT(
    v_partitions AS partitions, p_inspection.first_date, p_inspection.created_at, p_inspection.modified_at,
    p_inspection.expiry_seconds, p_inspection.definitions, p_inspection.writer, FALSE AS is_adoption
  );
END
