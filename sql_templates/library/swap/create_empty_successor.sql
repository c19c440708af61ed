/*
Internal: creates `bqtools_new_<name>` afresh, with the given fields, descriptions, options and grants, and the
collations of the table that it is to replace.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/tables/types.sql' as table_types %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.create_empty_successor`(
  p_destination_id STRING, p_layout {{ types.layout }}, p_partitioning STRING, p_fields {{ table_types.fields }},
  p_descriptions {{ table_types.descriptions }}, p_values {{ types.option_values }}, p_grants {{ table_types.grants }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_new_id STRING DEFAULT {{ ids.own_table('p_destination_id', 'new') }};
  DECLARE v_fields {{ table_types.fields }} DEFAULT p_fields;
  DECLARE v_columns {{ types.columns }};
  DECLARE v_default_collation STRING;
  DECLARE v_position INT64 DEFAULT 0;

  CALL `{{ library }}.read_collations`(p_destination_id, p_layout.clustering, v_fields, v_default_collation);
  SET v_columns = `{{ library }}.field_columns`(v_fields, p_descriptions);
  EXECUTE IMMEDIATE FORMAT('DROP TABLE IF EXISTS `%s`', v_new_id);
  CALL `{{ library }}.create_table`(
    v_new_id,
    STRUCT(
      v_columns AS columns, p_layout.date_column, p_layout.date_type, p_layout.clustering, p_layout.insert_names,
      p_layout.insert_values
    ),
    p_partitioning,
    NULL,
    p_values,
    v_default_collation
  );

  BEGIN
    WHILE v_position < ARRAY_LENGTH(p_grants) DO
      EXECUTE IMMEDIATE FORMAT(
        'GRANT `%s` ON TABLE `%s` TO %s',
        p_grants[OFFSET(v_position)].role, v_new_id, p_grants[OFFSET(v_position)].grantees
      );
      SET v_position = v_position + 1;
    END WHILE;
  EXCEPTION WHEN ERROR THEN
    RAISE USING MESSAGE = CONCAT(
      'Replacing ', p_destination_id, ' would drop its grants, because they cannot be given on the new table. The',
      ' account that runs this needs bigquery.tables.setIamPolicy on the dataset, as in roles/bigquery.dataOwner. Or',
      ' move the grants to the dataset. BigQuery said: ', @@error.message
    );
  END;
END
