/*
Internal: what some SQL may take from the wildcards of a source. A name before a dot only leads to a field, so it does
not count. If the SQL shows no wildcard, one may be read out of sight, and in any way.
*/
{% import 'library/wildcards/types.sql' as wildcard_types %}
CREATE OR REPLACE FUNCTION `{{ library }}.wildcard_usage`(p_text STRING, p_project STRING, p_source_id STRING)
RETURNS {{ wildcard_types.usage }}
AS ((
  SELECT AS STRUCT
    IFNULL(ARRAY_AGG(DISTINCT wildcard IGNORE NULLS), [CONCAT(p_source_id, '*')]) AS wildcards,
    IF(
      COUNT(wildcard) = 0 OR LOGICAL_OR(is_star OR takes_rows),
      '',
      FORMAT(r'(?:^|\.)(?:%s)(?:\.|$)', STRING_AGG(DISTINCT name, '|'))
    ) AS used_pattern
  FROM (
    SELECT
      *,
      IF(
        next_word = '.' AND LEAD(word, 2) OVER (ORDER BY position) != '*',
        NULL,
        REGEXP_EXTRACT(LOWER(word), r'(?:^|\.)(\w+)\*?$')
      ) AS name
    FROM `{{ library }}.wildcard_tokens`(p_text, p_project, p_source_id, NULL)
  )
))
OPTIONS (description = {{ description | literal }})
