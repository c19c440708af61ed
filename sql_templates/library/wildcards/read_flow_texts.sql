/*
Internal: the SQL that mentions a prefix, among a flow's transform and assertions and the views and functions that a
deploy has found behind them.
*/
{% import 'library/types.sql' as types %}
{% import 'library/wildcards/types.sql' as wildcard_types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.read_flow_texts`(
  p_function_ids ARRAY<STRING>, p_definitions {{ types.definitions }}, p_prefix STRING,
  OUT p_texts {{ wildcard_types.texts }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  EXECUTE IMMEDIATE FORMAT(
    'SELECT ARRAY(SELECT t FROM UNNEST(ARRAY_CONCAT(%s)) AS t WHERE STRPOS(t.text, @prefix) > 0 ORDER BY t.id)',
    ARRAY_TO_STRING(
      [
        `{{ library }}.by_dataset_sql`(
          ARRAY_CONCAT(p_function_ids, IFNULL(p_definitions.functions, [])),
          r'''SELECT
            CONCAT(%T, '.', routine_name) AS id,
            routine_definition AS text,
            REGEXP_EXTRACT(ddl, r'(?is)^[^(]*(\([^)]*\)(?:\s*RETURNS\s+TABLE\s*<.*?>)?)\s*(?:OPTIONS|AS)\b') AS signature
          FROM `%s`.INFORMATION_SCHEMA.ROUTINES WHERE routine_name IN UNNEST(%T)'''
        ),
        `{{ library }}.by_dataset_sql`(
          p_definitions.views,
          '''SELECT CONCAT(%T, '.', table_name) AS id, view_definition AS text, CAST(NULL AS STRING) AS signature
          FROM `%s`.INFORMATION_SCHEMA.VIEWS WHERE table_name IN UNNEST(%T)'''
        )
      ],
      ', '
    )
  )
  INTO p_texts
  USING p_prefix AS prefix;
END
