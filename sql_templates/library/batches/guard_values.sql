/*
Internal: finds the dates that an open batch has left with under half of their rows, or of the values of a column or
field. `p_counts_sql` counts them as they are now, and a temporary table has them as they were. What the transform no
longer returns counts only if a lookup lost rows as it was edited: the column may have been renamed.

A transform may hide lost values behind a default. So if a lookup has lost most of its rows, a date is also found if
it has changed although it shows no loss at all.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.guard_values`(
  p_counts_sql STRING, p_columns {{ types.columns }}, p_risk STRING, OUT p_findings {{ types.findings }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_dates ARRAY<DATE>;

  EXECUTE IMMEDIATE FORMAT(
    '''SELECT IFNULL(ARRAY_AGG(partition_date ORDER BY partition_date), [])
    FROM (
      SELECT partition_date
      FROM _SESSION.bqtools_old_values AS was
      LEFT JOIN (%s) AS now USING (partition_date, name)
      WHERE name = '' OR @risk = 'edited' OR STRPOS(@names, name) > 0
      GROUP BY partition_date
      HAVING
        LOGICAL_OR(2 * IFNULL(now.value_count, 0) < was.value_count) OR (
          @risk = 'shrunk' AND LOGICAL_OR(now.rows_hash != was.rows_hash)
          AND LOGICAL_AND(now.value_count >= was.value_count)
        )
    )''',
    p_counts_sql
  )
  INTO v_dates
  USING LOWER(TO_JSON_STRING(p_columns)) AS names, p_risk AS risk;

  SET p_findings = [];
  IF ARRAY_LENGTH(v_dates) > 0 THEN
    SET p_findings = [`{{ library }}.date_finding`('lookup_shrank', v_dates, NULL)];
  END IF;
END
