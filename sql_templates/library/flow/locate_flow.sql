/*
Internal: puts a flow together from checked ids and options, with what free metadata says of its tables.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
{% import 'library/metadata/companions.sql' as companions %}
CREATE OR REPLACE PROCEDURE `{{ library }}.locate_flow`(
  p_source_id STRING, p_transform {{ types.transform }}, p_destination_id STRING, p_execution JSON,
  p_table_options JSON, OUT p_flow {{ types.flow }}, OUT p_destination {{ types.destination }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_options {{ types.options }};
  DECLARE v_sources {{ types.sources }};
  DECLARE v_problem, v_tables_sql, v_observe_sql STRING;

  SET (v_options, v_problem, v_tables_sql) = (
    SELECT AS STRUCT
      typed,
      `{{ library }}.flow_problem`(p_source_id, p_destination_id, typed) AS problem,
      `{{ library }}.tables_sql`(
        ARRAY_CONCAT(
          {{ companions.of('p_destination_id') }},
          ARRAY(
            SELECT table_id
            FROM
              UNNEST(ARRAY_CONCAT([p_source_id], typed.additional_sources)) AS id,
              UNNEST([id, {{ ids.own_table('id', 'state') }}]) AS table_id
          )
        )
      ) AS tables_sql
    FROM (SELECT `{{ library }}.typed_options`(p_execution) AS typed)
  );
  IF v_problem IS NOT NULL THEN
    RAISE USING MESSAGE = v_problem;
  END IF;

  EXECUTE IMMEDIATE FORMAT(
    '''SELECT
      sources,
      `{{ library }}.observe_sql`(sources, @options.time_zone),
      `{{ library }}.destination_facts`(@destination_id, tables)
    FROM (
      SELECT tables, `{{ library }}.flow_sources`(@source_id, @options, tables) AS sources
      FROM (SELECT IFNULL(ARRAY_AGG(t), []) AS tables FROM UNNEST(%s) AS t)
    )''',
    v_tables_sql
  )
  INTO v_sources, v_observe_sql, p_destination
  USING p_source_id AS source_id, p_destination_id AS destination_id, v_options AS options;

  SET p_flow = STRUCT(
    p_source_id AS source_id, p_transform.id AS transform_id, p_destination_id AS destination_id,
    p_transform.revision, p_transform.body_length AS transform_length, p_table_options AS table_options,
    v_options AS options, v_sources AS sources, v_observe_sql AS observe_sql
  );
END
