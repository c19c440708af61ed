/*
Internal: creates a table unless it exists. Losing a race to create it is no error.
*/
CREATE OR REPLACE PROCEDURE `{{ library }}.create_if_missing`(p_table_id STRING, p_definition STRING)
OPTIONS (description = {{ description | literal }})
BEGIN
  BEGIN
    EXECUTE IMMEDIATE FORMAT('CREATE TABLE IF NOT EXISTS `%s` %s', p_table_id, p_definition);
  EXCEPTION WHEN ERROR THEN
    IF NOT REGEXP_CONTAINS(@@error.message, r'(?i)already exists') THEN
      RAISE;
    END IF;
  END;
END
