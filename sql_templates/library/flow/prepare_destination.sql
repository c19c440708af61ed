/*
Internal: makes the destination ready for the transform's rows on `p_dates`, creating it if it is missing, and gives the
layout to write. A `full` run that needs another schema or layout changes nothing here and is told to swap.
*/
{% import 'library/tables/schemas.sql' as schemas %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.prepare_destination`(
  p_transform_id STRING, p_destination_id STRING, p_exists BOOL, p_is_full BOOL, p_policy STRING, p_table_options JSON,
  p_dates ARRAY<DATE>, OUT p_existing {{ types.layout }}, OUT p_layout {{ types.layout }}, OUT p_needs_swap BOOL
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_columns {{ types.columns }};

  SET p_needs_swap = FALSE;
  IF NOT p_exists THEN
    CALL `{{ library }}.describe_transform`(p_transform_id, v_columns);
    CALL `{{ library }}.choose_layout`(v_columns, p_table_options, NULL, p_layout);
    CALL `{{ library }}.create_first_table`(p_destination_id, p_layout, NULL, p_table_options);
    RETURN;
  END IF;

  EXECUTE IMMEDIATE FORMAT(
    'SELECT (%s), (%s)',
    {{ schemas.table_query('p_destination_id') | indent(4) }},
    {{ schemas.transform_query(library, 'p_transform_id') | indent(4) }}
  ) INTO p_existing, v_columns;
  IF NOT p_is_full THEN
    CALL `{{ library }}.align_columns`(p_destination_id, p_existing, v_columns, p_policy, p_table_options, p_layout);
    RETURN;
  END IF;

  CALL `{{ library }}.choose_layout`(v_columns, p_table_options, p_existing, p_layout);
  CALL `{{ library }}.check_need_to_swap`(p_destination_id, p_existing, p_dates, p_layout, p_needs_swap);
  IF NOT p_needs_swap AND TO_JSON_STRING(p_table_options) NOT IN ('null', '{}') THEN
    CALL `{{ library }}.apply_table_options`(p_destination_id, v_columns, p_table_options);
  END IF;
END
