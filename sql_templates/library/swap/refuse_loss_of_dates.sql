/*
Internal: raises if a table has rows on dates that the batches do not build, such as held ones.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.refuse_loss_of_dates`(
  p_table_id STRING, p_existing {{ types.layout }}, p_layout {{ types.layout }}, p_batches {{ types.batches }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_column DEFAULT (
    SELECT c
    FROM UNNEST(p_existing.columns) AS c
    WHERE LOWER(c.name) = LOWER(IFNULL(p_existing.date_column, p_layout.date_column))
      AND c.data_type IN ('DATE', 'DATETIME', 'TIMESTAMP')
  );
  DECLARE v_lost STRING;

  IF v_column.name IS NULL THEN
    EXECUTE IMMEDIATE FORMAT("SELECT IF(COUNT(*) > 0, 'rows of unknown date', NULL) FROM `%s`", p_table_id) INTO v_lost;
  ELSE
    EXECUTE IMMEDIATE FORMAT(
      '''SELECT FORMAT('the dates from %%t to %%t (%%d in all)', MIN(one_date), MAX(one_date), NULLIF(COUNT(*), 0))
      FROM (SELECT DISTINCT %s AS one_date FROM `%s` AS bqtools_row WHERE %s)
      WHERE one_date NOT IN (
        SELECT planned FROM UNNEST(@batches) AS b, UNNEST(GENERATE_DATE_ARRAY(b.start_date, b.end_date)) AS planned
      )''',
      `{{ library }}.day_sql`(v_column.name, v_column.data_type),
      p_table_id,
      `{{ library }}.date_filter_sql`(v_column.name, v_column.data_type, DATE '0001-01-01', DATE '9999-12-31')
    )
    INTO v_lost
    USING p_batches AS batches;
  END IF;

  IF v_lost IS NOT NULL THEN
    RAISE USING MESSAGE = CONCAT(
      'The schema or layout of ', p_table_id, ' changed, so a full run must replace the table. That would drop ',
      v_lost,
      ', which are held or outside the dates that it builds. Keep the schema and layout, build into another table, or',
      ' set allow_history_loss.'
    );
  END IF;
END
