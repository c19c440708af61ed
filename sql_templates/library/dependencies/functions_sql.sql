/*
Internal: an array subquery for the code of some functions; NULL if there are none.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.functions_sql`(p_ids ARRAY<STRING>)
RETURNS STRING
AS (
  `{{ library }}.by_dataset_sql`(
    p_ids,
    r'''SELECT
      CONCAT(%T, '.', routine_name) AS id,
      `{{ library }}.read_code`(routine_definition, routine_body = 'SQL') AS code,
      `{{ library }}.read_code`(REGEXP_EXTRACT(ddl, r'(?is)FUNCTION[^(]*(.*?)\b(?:AS|OPTIONS)\b'), TRUE).content
        AS signature,
      last_altered AS modified_at
    FROM `%s`.INFORMATION_SCHEMA.ROUTINES WHERE routine_name IN UNNEST(%T)'''
  )
)
OPTIONS (description = {{ description | literal }})
