/*
Internal: makes the destination ready for the transform's rows, creating it if it is missing, and gives the layout to
write. A `full` run that finds another schema or layout changes nothing here and is told to swap.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.prepare_destination`(
  p_transform_id STRING, p_destination_id STRING, p_exists BOOL, p_is_full BOOL, p_policy STRING, p_table_options JSON,
  OUT p_existing {{ types.layout }}, OUT p_layout {{ types.layout }}, OUT p_needs_swap BOOL
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_columns {{ types.columns }};
  DECLARE v_values {{ types.option_values }};

  SET p_needs_swap = FALSE;
  CALL `{{ library }}.describe_transform`(p_transform_id, v_columns);
  IF NOT p_exists THEN
    CALL `{{ library }}.choose_layout`(v_columns, p_table_options, NULL, p_layout);
    SET v_values = `{{ library }}.table_option_values`(p_table_options);
    CALL `{{ library }}.create_table`(p_destination_id, p_layout, p_table_options, v_values);
    -- A table that a model keeps for itself.
    IF STARTS_WITH({{ ids.name('p_destination_id') }}, 'bqtools_') THEN
      CALL `{{ library }}.override_default_expiry`(p_destination_id, v_values, NULL);
    END IF;
    RETURN;
  END IF;

  CALL `{{ library }}.describe_table`(p_destination_id, p_existing);
  IF NOT p_is_full THEN
    CALL `{{ library }}.align_columns`(p_destination_id, p_existing, v_columns, p_policy, p_table_options, p_layout);
    RETURN;
  END IF;

  CALL `{{ library }}.choose_layout`(v_columns, p_table_options, p_existing, p_layout);
  SET p_needs_swap = (
    ARRAY_LENGTH(`{{ library }}.column_changes`(p_existing.columns, v_columns)) > 0
    OR LOWER(p_layout.date_column) IS DISTINCT FROM LOWER(p_existing.date_column)
    OR LOWER(ARRAY_TO_STRING(p_layout.clustering, ',')) != LOWER(ARRAY_TO_STRING(p_existing.clustering, ','))
  );
  IF NOT p_needs_swap AND p_table_options IS NOT NULL THEN
    CALL `{{ library }}.apply_table_options`(p_destination_id, v_columns, p_table_options);
  END IF;
END
