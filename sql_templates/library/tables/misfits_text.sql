/*
Internal: the changes that keep a transform's rows out of a table under an `on_schema_change` policy, or NULL.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.misfits_text`(
  p_changes {{ types.changes }}, p_date_column STRING, p_policy STRING
)
RETURNS STRING
AS ((
  SELECT
    STRING_AGG(
      CASE
        WHEN c.kind IN ('cast', 'replaced')
          THEN FORMAT('gives %s as %s, but the table has %s', c.path, c.new_type, c.old_type)
        WHEN c.kind = 'added' AND STRPOS(c.path, '.') > 0 THEN FORMAT('has the new field %s', c.path)
        WHEN c.kind = 'added' AND p_policy = 'fail' THEN FORMAT('has the new column %s', c.path)
        WHEN c.kind = 'dropped' AND (p_policy = 'fail' OR c.path = p_date_column)
          THEN FORMAT('lacks the %s %s', IF(STRPOS(c.path, '.') > 0, 'field', 'column'), c.path)
      END,
      '; it ' ORDER BY position
    )
  FROM UNNEST(p_changes) AS c WITH OFFSET AS position
))
OPTIONS (description = {{ description | literal }})
