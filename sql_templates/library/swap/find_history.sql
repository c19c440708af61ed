/*
Internal: the rows of a table that its successor must take over: those of `p_keeps`, or if that is NULL, all that are
not on a date of `p_replaced`. Rows that have no place in the new partitions are refused, or with `p_allows_loss` left.
*/
{% import 'library/tables/types.sql' as table_types %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.find_history`(
  p_table_id STRING, p_existing {{ types.layout }}, p_storage {{ table_types.storage }}, p_layout {{ types.layout }},
  p_replaced ARRAY<DATE>, p_keeps ARRAY<DATE>, p_allows_loss BOOL, OUT p_history {{ table_types.history }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  -- A table that is not partitioned by day is dated by the column that the new one is partitioned on, if it has it.
  DECLARE v_column STRUCT<name STRING, data_type STRING> DEFAULT (
    SELECT c
    FROM UNNEST(p_existing.columns) AS c
    WHERE
      LOWER(c.name) = LOWER(IFNULL(p_existing.date_column, p_layout.date_column))
      AND c.data_type IN ('DATE', 'DATETIME', 'TIMESTAMP')
  );
  DECLARE v_condition STRING DEFAULT 'TRUE';
  DECLARE v_found {{ table_types.found }};

  IF v_column.name IS NOT NULL AND p_keeps IS NULL THEN
    SET v_condition = `{{ library }}.other_dates_filter_sql`(v_column.name, v_column.data_type, p_replaced);
  ELSEIF v_column.name IS NOT NULL THEN
    SET v_condition = `{{ library }}.dates_filter_sql`(v_column.name, v_column.data_type, p_keeps);
  END IF;
  IF p_storage.partition_column IS DISTINCT FROM v_column.name THEN
    SET v_condition = CONCAT(v_condition, ' AND ', `{{ library }}.all_partitions_sql`(p_storage));
  END IF;

  CALL `{{ library }}.find_rows`(
    p_table_id, v_column.name, v_column.data_type, v_condition, [STRUCT('any' AS name, 'TRUE' AS condition)], v_found
  );
  IF ARRAY_LENGTH(v_found.names) = 0 THEN
    SET p_history = NULL;
  ELSEIF LOWER(v_column.name) = LOWER(p_layout.date_column) THEN
    SET p_history = STRUCT(
      v_column.name AS date_column, v_column.data_type AS date_type, v_condition AS condition, v_found.dates,
      v_found.has_null_date
    );
  ELSEIF p_allows_loss THEN
    SET p_history = NULL;
  ELSEIF v_column.name IS NULL THEN
    RAISE USING MESSAGE = CONCAT(
      'Replacing ', p_table_id, ' would drop rows of unknown date: it has no DATE, DATETIME or TIMESTAMP column ',
      p_layout.date_column, '. Add and fill that column, build into another table, or set allow_history_loss.'
    );
  ELSE
    RAISE USING MESSAGE = CONCAT(
      p_table_id, ' is partitioned on ', v_column.name, ' and has rows that this run does not build (',
      `{{ library }}.found_dates_text`(v_found), '). Partitioned on ', p_layout.date_column, ', they could fall on',
      ' rebuilt dates, and be doubled or lost. Keep the partition column, build into another table and adopt the old',
      ' rows there, or set allow_history_loss to drop them.'
    );
  END IF;
END
