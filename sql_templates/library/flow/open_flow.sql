/*
Internal: checks the arguments of `run_flow`, merges them with the options that the transform carries, and lists which
of the flow's tables exist. It writes nothing.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.open_flow`(
  p_source_id STRING, p_transform_id STRING, p_destination_id STRING, p_execution JSON, p_table_options JSON,
  OUT p_flow {{ types.flow }}, OUT p_tables {{ types.tables }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_source_id STRING DEFAULT {{ ids.checked('p_source_id', 'source_table_id') }};
  DECLARE v_transform_id STRING DEFAULT {{ ids.checked('p_transform_id', 'transform_resource_id') }};
  DECLARE v_destination_id STRING DEFAULT {{ ids.checked('p_destination_id', 'destination_table_id') }};
  DECLARE v_table_ids ARRAY<STRING> DEFAULT ARRAY_CONCAT(
    `{{ library }}.destination_table_ids`(v_destination_id),
    [CONCAT({{ ids.dataset('v_destination_id') }}, '.bqtools_runs')],
    [v_source_id, {{ ids.own_table('v_source_id', 'state') }}]
  );
  DECLARE v_revision, v_problem STRING;
  DECLARE v_carried, v_execution, v_table_options JSON;
  DECLARE v_options {{ types.options }};

  CALL `{{ library }}.read_carried_options`(v_transform_id, v_table_ids, v_revision, v_carried, p_tables);
  CALL `{{ library }}.check_options`(
    'execution_options',
    p_execution,
    LOWER(
      COALESCE(
        JSON_VALUE(p_execution, '$.execution_mode'),
        JSON_VALUE(v_carried, '$.execution_options.execution_mode'),
        'incremental'
      )
    )
  );
  CALL `{{ library }}.check_options`('destination_table_options', p_table_options, NULL);
  IF v_carried IS NOT NULL THEN
    BEGIN
      CALL `{{ library }}.check_options`('execution_options', JSON_QUERY(v_carried, '$.execution_options'), NULL);
      CALL `{{ library }}.check_options`(
        'destination_table_options', JSON_QUERY(v_carried, '$.destination_table_options'), NULL
      );
    EXCEPTION WHEN ERROR THEN
      RAISE USING MESSAGE = FORMAT('In %s_options(): %s', v_transform_id, @@error.message);
    END;
  END IF;

  CALL `{{ library }}.merge_options`(p_execution, JSON_QUERY(v_carried, '$.execution_options'), v_execution);
  CALL `{{ library }}.merge_options`(
    p_table_options, JSON_QUERY(v_carried, '$.destination_table_options'), v_table_options
  );
  SET v_options = `{{ library }}.typed_options`(v_execution);
  SET v_problem = `{{ library }}.flow_problem`(v_source_id, v_destination_id, v_options);
  IF v_problem IS NOT NULL THEN
    RAISE USING MESSAGE = v_problem;
  END IF;

  SET p_flow = STRUCT(
    v_source_id AS source_id, v_transform_id AS transform_id, v_destination_id AS destination_id,
    v_revision AS revision, v_table_options AS table_options, v_options AS options
  );
END
