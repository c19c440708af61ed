/*
Internal: which probes some row meets, and on what dates, among the rows that pass a filter. It reads only the date
column and what the probes name, and gives no other value of a row. Without a date column every date is NULL.
*/
{% import 'library/tables/types.sql' as table_types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.find_rows`(
  p_table_id STRING, p_date_column STRING, p_date_type STRING, p_filter STRING, p_probes {{ table_types.probes }},
  OUT p_found {{ table_types.found }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_day STRING DEFAULT 'CAST(NULL AS DATE)';

  IF ARRAY_LENGTH(p_probes) = 0 THEN
    SET p_found = STRUCT(ARRAY<STRING>[] AS names, ARRAY<DATE>[] AS dates, FALSE AS has_null_date);
    RETURN;
  END IF;
  IF p_date_column IS NOT NULL THEN
    SET v_day = `{{ library }}.day_sql`(p_date_column, p_date_type);
  END IF;

  EXECUTE IMMEDIATE FORMAT(
    '''SELECT STRUCT(
      IFNULL(ARRAY_AGG(DISTINCT name ORDER BY name), []) AS names,
      IFNULL(ARRAY_AGG(DISTINCT one_date IGNORE NULLS), []) AS dates,
      COUNTIF(one_date IS NULL) > 0 AS has_null_date
    )
    FROM (SELECT %s AS one_date, [%s] AS met FROM `%s` AS bqtools_row WHERE %s) AS probed, UNNEST(probed.met) AS name
    WHERE LENGTH(name) > 0''',
    v_day,
    (SELECT STRING_AGG(FORMAT("IF(%s, %T, '')", p.condition, p.name), ', ') FROM UNNEST(p_probes) AS p),
    p_table_id,
    p_filter
  ) INTO p_found;
END
