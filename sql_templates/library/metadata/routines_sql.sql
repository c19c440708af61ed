/*
Internal: an array subquery that lists which of the given routines exist, each with a short hash of its body.
*/
{% import 'library/metadata/routines.sql' as routines %}
CREATE OR REPLACE FUNCTION `{{ library }}.routines_sql`(p_ids ARRAY<STRING>)
RETURNS STRING
AS (
  `{{ library }}.by_dataset_sql`(
    p_ids,
    '''SELECT CONCAT(%T, '.', routine_name) AS id, routine_type, {{ routines.revision }} AS revision
    FROM `%s`.INFORMATION_SCHEMA.ROUTINES WHERE routine_name IN UNNEST(%T)'''
  )
)
OPTIONS (description = {{ description | literal }})
