/*
Internal: reads a transform, checks the caller's options, and merges them with those that the transform carries.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.read_options`(
  p_transform_id STRING, p_execution JSON, p_table_options JSON, OUT p_transform {{ types.transform }},
  OUT p_merged_execution JSON, OUT p_merged_table_options JSON
)
OPTIONS (description = {{ description | literal }})
BEGIN
  CALL `{{ library }}.read_transform`(p_transform_id, p_transform);
  CALL `{{ library }}.check_options`(
    p_execution,
    p_table_options,
    LOWER(
      COALESCE(
        JSON_VALUE(p_execution, '$.execution_mode'),
        JSON_VALUE(p_transform.execution_options, '$.execution_mode'),
        'incremental'
      )
    )
  );
  CALL `{{ library }}.merge_options`(p_execution, p_transform.execution_options, p_merged_execution);
  CALL `{{ library }}.merge_options`(p_table_options, p_transform.table_options, p_merged_table_options);
END
