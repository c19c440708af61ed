/*
Internal: creates a destination that has no predecessor, empty and with its table options.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.create_first_table`(
  p_table_id STRING, p_layout {{ types.layout }}, p_partitioning STRING, p_table_options JSON
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_values {{ types.option_values }} DEFAULT `{{ library }}.table_option_values`(p_table_options);

  CALL `{{ library }}.create_table`(p_table_id, p_layout, p_partitioning, p_table_options, v_values, '');
  -- A table that a model keeps for itself, or one whose expiry is given as null.
  IF
    STARTS_WITH({{ ids.name('p_table_id') }}, '{{ own_prefix }}')
    OR JSON_TYPE(p_table_options.partition_expiration_days) = 'null'
    OR JSON_TYPE(p_table_options.expiration_timestamp) = 'null'
  THEN
    CALL `{{ library }}.override_default_expiry`(p_table_id, v_values, NULL);
  END IF;
END
