/*
Internal: raises if replacing a table would drop its access policies. SQL cannot list row access policies, but
TABLESAMPLE fails under them; the probe asks only for rows without a partition, so it reads next to nothing.
*/
{% import 'library/tables/schemas.sql' as schemas %}
{% import 'library/tables/types.sql' as table_types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.refuse_loss_of_policies`(
  p_table_id STRING, p_storage {{ table_types.storage }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_protected STRING;
  DECLARE v_advice STRING DEFAULT 'Keep its schema and layout, or remove the policies and add them again afterwards.';

  EXECUTE IMMEDIATE {{ schemas.protected_query('p_table_id') | indent(2) }} INTO v_protected;
  IF v_protected IS NOT NULL THEN
    RAISE USING MESSAGE = FORMAT(
      'Replacing %s would drop the policy tags or data policies on %s. %s', p_table_id, v_protected, v_advice
    );
  END IF;

  BEGIN
    EXECUTE IMMEDIATE FORMAT(
      'SELECT 1 FROM `%s` AS bqtools_row TABLESAMPLE SYSTEM (1 PERCENT) WHERE %s LIMIT 1',
      p_table_id,
      IFNULL(FORMAT('`%s` IS NULL', p_storage.partition_column), 'TRUE')
    );
  EXCEPTION WHEN ERROR THEN
    RAISE USING MESSAGE = FORMAT(
      '%s seems to have row access policies, which replacing it would drop. %s The probe said: %s',
      p_table_id, v_advice, @@error.message
    );
  END;
END
