/*
Internal: an array subquery that looks ids up, with one query for each of their datasets. `p_query` is a FORMAT template
that takes the dataset as text, the dataset as a name, and the array of names in it. With no ids it gives NULL.
*/
{% import 'library/ids.sql' as ids %}
CREATE OR REPLACE FUNCTION `{{ library }}.by_dataset_sql`(p_ids ARRAY<STRING>, p_query STRING)
RETURNS STRING
AS ((
  SELECT FORMAT('ARRAY(SELECT AS STRUCT * FROM (%s))', STRING_AGG(query, ' UNION ALL ' ORDER BY query))
  FROM (
    SELECT FORMAT(p_query, dataset_id, dataset_id, ARRAY_AGG(name ORDER BY name)) AS query
    FROM (
      SELECT {{ ids.dataset('id') }} AS dataset_id, {{ ids.name('id') }} AS name FROM UNNEST(p_ids) AS id
    )
    GROUP BY dataset_id
  )
))
OPTIONS (description = {{ description | literal }})
