/*
Internal: where a new table took an expiry from its dataset, sets a far one on it and on `p_other_id`, if given.
Clearing the expiry would not do: BigQuery recreates a table to rename it, and the dataset's default can then delete it
at once.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.override_default_expiry`(
  p_new_id STRING, p_chosen {{ types.option_values }}, p_other_id STRING
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_values {{ types.option_values }};

  CALL `{{ library }}.read_table_options`(p_new_id, v_values);
  SET v_values = ARRAY(
    SELECT AS STRUCT o.name, IF(o.name = 'expiration_timestamp', "TIMESTAMP '9999-01-01'", '365000') AS value
    FROM UNNEST(v_values) AS o
    WHERE o.name LIKE '%expiration%' AND o.name NOT IN (SELECT chosen.name FROM UNNEST(p_chosen) AS chosen)
  );
  IF ARRAY_LENGTH(v_values) > 0 THEN
    FOR v_table IN (SELECT id FROM UNNEST([p_new_id, p_other_id]) AS id WHERE id IS NOT NULL) DO
      EXECUTE IMMEDIATE FORMAT('ALTER TABLE `%s` SET %s', v_table.id, `{{ library }}.options_sql`(v_values));
    END FOR;
  END IF;
END
