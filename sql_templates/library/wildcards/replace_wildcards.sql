/*
Internal: SQL with subqueries in place of some wildcards, or NULL if that could change its meaning. In a subquery
`_TABLE_SUFFIX` is a column like any other, so each `*` over one is made to leave it out.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.replace_wildcards`(
  p_text STRING, p_project STRING, p_source_id STRING, p_ids ARRAY<STRING>, p_queries ARRAY<STRING>
)
RETURNS STRING
AS ((
  SELECT
    CASE
      WHEN COUNT(token.wildcard) = 0 THEN p_text
      WHEN NOT LOGICAL_OR(token.takes_rows)
        THEN STRING_AGG(
          CASE
            WHEN token.wildcard IS NOT NULL THEN CONCAT('(\n', p_queries[OFFSET(listed.position)], '\n) ')
            WHEN token.is_star AND token.next_word != 'EXCEPT' THEN '* EXCEPT (_TABLE_SUFFIX) '
            WHEN token.opens_exceptions THEN '(_TABLE_SUFFIX, '
            ELSE token.text
          END,
          '' ORDER BY token.position
        )
    END
  FROM (
    SELECT *, LAG(is_star AND next_word = 'EXCEPT', 2) OVER (ORDER BY position) AS opens_exceptions
    FROM `{{ library }}.wildcard_tokens`(p_text, p_project, p_source_id, p_ids)
  ) AS token
  LEFT JOIN (SELECT id, position FROM UNNEST(p_ids) AS id WITH OFFSET AS position) AS listed
    ON token.wildcard = listed.id
))
OPTIONS (description = {{ description | literal }})
