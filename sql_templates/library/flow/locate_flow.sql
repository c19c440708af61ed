/*
Internal: puts a flow together from checked ids and options, with what free metadata says of its tables. A table or
view has no source.

The account may be allowed to read a lookup, but not its dataset's metadata. Lookups then go without versions.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
{% import 'library/dependencies/dependencies.sql' as dependencies with context %}
{% import 'library/metadata/companions.sql' as companions %}
CREATE OR REPLACE PROCEDURE `{{ library }}.locate_flow`(
  p_source_id STRING, p_transform {{ types.transform }}, p_destination_id STRING, p_execution JSON,
  p_table_options JSON, OUT p_flow {{ types.flow }}, OUT p_destination {{ types.destination }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_options {{ types.options }};
  DECLARE v_sources {{ types.sources }};
  DECLARE v_dependencies {{ types.dependencies }};
  DECLARE v_problem, v_tables_sql, v_lookup_tables_sql, v_functions_sql, v_observe_sql STRING;

  SET (v_options, v_problem, v_tables_sql, v_lookup_tables_sql, v_functions_sql) = (
    SELECT AS STRUCT
      typed,
      COALESCE(
        `{{ library }}.kind_problem`(p_source_id IS NOT NULL, p_destination_id, p_execution, typed),
        `{{ library }}.flow_problem`(p_source_id, p_destination_id, typed)
      ) AS problem,
      `{{ library }}.tables_sql`(
        ARRAY_CONCAT(
          {{ companions.of('p_destination_id') }},
          ARRAY(
            SELECT table_id
            FROM
              UNNEST(ARRAY_CONCAT([p_source_id], typed.additional_sources)) AS id,
              UNNEST([id, {{ ids.own_table('id', 'state') }}]) AS table_id
            WHERE id IS NOT NULL
          )
        )
      ) AS tables_sql,
      `{{ library }}.lookup_tables_sql`(typed.lookups, typed.definitions.views) AS lookup_tables_sql,
      `{{ library }}.functions_sql`(typed.definitions.functions) AS functions_sql
    FROM (SELECT `{{ library }}.typed_options`(p_execution) AS typed)
  );
  IF v_problem IS NOT NULL THEN
    RAISE USING MESSAGE = v_problem;
  END IF;

  LOOP
    BEGIN
      EXECUTE IMMEDIATE FORMAT(
        '''SELECT
          sources,
          `{{ library }}.observe_sql`(sources, @options.time_zone),
          `{{ library }}.destination_facts`(@destination_id, tables),
          ARRAY_CONCAT(%s, %s)
        FROM (
          SELECT
            tables,
            IF(@source_id IS NULL, [], `{{ library }}.flow_sources`(@source_id, @options, tables)) AS sources
          FROM (SELECT IFNULL(ARRAY_AGG(t), []) AS tables FROM UNNEST(%s) AS t)
        )''',
        IFNULL({{ dependencies.of_tables_sql('v_lookup_tables_sql') }}, {{ dependencies.nothing() }}),
        IFNULL(
          FORMAT('`{{ library }}.function_dependencies`(@options.definitions.functions, %s)', v_functions_sql),
          {{ dependencies.nothing() }}
        ),
        v_tables_sql
      )
      INTO v_sources, v_observe_sql, p_destination, v_dependencies
      USING p_source_id AS source_id, p_destination_id AS destination_id, v_options AS options;
      LEAVE;
    EXCEPTION WHEN ERROR THEN
      IF
        IFNULL(v_lookup_tables_sql = {{ dependencies.no_tables() }}, TRUE)
        OR STRPOS(@@error.message, 'Access Denied') = 0
      THEN
        RAISE;
      END IF;
      SET v_lookup_tables_sql = {{ dependencies.no_tables() }};
    END;
  END LOOP;
  -- A real run ends the swap first. A dry run would take the table for lost.
  IF v_options.dry_run AND p_destination.is_swapping AND p_destination.created_at IS NULL THEN
    RAISE USING MESSAGE = FORMAT(
      '%s is being swapped, and its rows are safe in %s. If that run was cancelled, a run an hour later ends the swap.',
      p_destination_id, {{ ids.own_table('p_destination_id', 'old') }}
    );
  END IF;

  SET p_flow = STRUCT(
    p_source_id AS source_id, p_transform.id AS transform_id, p_destination_id AS destination_id,
    p_transform.revision, p_transform.body_length AS transform_length, p_table_options AS table_options,
    v_options AS options, v_sources AS sources, v_observe_sql AS observe_sql,
    -- A view or a table function may select any column.
    CONCAT(
      IF(ARRAY_LENGTH(v_options.definitions.views) > 0 OR v_functions_sql IS NOT NULL, '*', ''), p_transform.code.words
    ) AS words,
    ARRAY_CONCAT({{ dependencies.of_transform('p_transform') | indent(4) }}, v_dependencies) AS dependencies,
    v_lookup_tables_sql AS lookup_tables_sql
  );
END
