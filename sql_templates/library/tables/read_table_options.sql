/*
Internal: the table options that a table has, each with its value as a literal.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.read_table_options`(
  p_table_id STRING, OUT p_values {{ types.option_values }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  EXECUTE IMMEDIATE FORMAT(
    '''SELECT ARRAY(
      SELECT AS STRUCT option_name AS name, option_value AS value
      FROM `%s`.INFORMATION_SCHEMA.TABLE_OPTIONS
      WHERE table_name = %T AND option_name IN (
        'description', 'friendly_name', 'labels', 'partition_expiration_days', 'expiration_timestamp',
        'require_partition_filter', 'kms_key_name'
      )
    )''',
    {{ ids.dataset('p_table_id') }}, {{ ids.name('p_table_id') }}
  ) INTO p_values;
END
