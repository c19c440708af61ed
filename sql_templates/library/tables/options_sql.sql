/*
Internal: an OPTIONS clause, or nothing if there are no options. Of two with one name, the first counts.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.options_sql`(p_values {{ types.option_values }})
RETURNS STRING
AS ((
  SELECT IFNULL(CONCAT('OPTIONS (', STRING_AGG(assignment, ', ' ORDER BY assignment), ')'), '')
  FROM (
    SELECT CONCAT(o.name, ' = ', ARRAY_AGG(o.value ORDER BY position)[OFFSET(0)]) AS assignment
    FROM UNNEST(p_values) AS o WITH OFFSET AS position
    GROUP BY o.name
  )
))
OPTIONS (description = {{ description | literal }})
