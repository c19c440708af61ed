/*
Internal: the roles that are granted on a table itself, each with its grantees as a list of literals. A deleted account
cannot be granted anything, and is left out.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/tables/types.sql' as table_types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.read_grants`(p_table_id STRING, OUT p_grants {{ table_types.grants }})
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_dataset_id STRING DEFAULT {{ ids.dataset('p_table_id') }};

  BEGIN
    EXECUTE IMMEDIATE FORMAT(
      '''SELECT ARRAY(
        SELECT AS STRUCT privilege_type AS role, STRING_AGG(FORMAT('%%T', grantee), ', ') AS grantees
        FROM `%s`.`region-%s`.INFORMATION_SCHEMA.OBJECT_PRIVILEGES
        WHERE object_schema = %T AND object_name = %T AND NOT STARTS_WITH(grantee, 'deleted:')
        GROUP BY privilege_type
      )''',
      {{ ids.dataset('v_dataset_id') }},
      LOWER(@@location),
      {{ ids.name('v_dataset_id') }},
      {{ ids.name('p_table_id') }}
    ) INTO p_grants;
  EXCEPTION WHEN ERROR THEN
    RAISE USING MESSAGE = FORMAT(
      'Replacing %s could drop its grants, because they cannot be read. %s BigQuery said: %s',
      p_table_id, 'The account that runs this needs bigquery.tables.getIamPolicy on the table.', @@error.message
    );
  END;
END
