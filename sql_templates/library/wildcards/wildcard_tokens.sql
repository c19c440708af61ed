/*
Internal: SQL cut into tokens, which add up to its text in brackets, and what each has to do with a source's wildcards.

- `wildcard`: the id of the wildcard that the token names.
- `is_star`: a `*` that selects a wildcard's columns.
- `takes_rows`: the rows of a wildcard are used whole here, or in a way that is not followed.

With `p_only`, other wildcards than those do not count.
*/
{% import 'library/wildcards/matches.sql' as matches with context %}
{% set token = '(?:(?:(?:`[^`\\n]*`|[\\w-]+)\\.)+(?:`[^`\\n]*\\*`|\\w+\\*)|' ~ token_pattern ~ ')' %}
{% set space = '(?:\\s|--[^\\n]*|#[^\\n]*|/\\*[\\s\\S]*?\\*/)*' %}
CREATE OR REPLACE TABLE FUNCTION `{{ library }}.wildcard_tokens`(
  p_text STRING, p_project STRING, p_source_id STRING, p_only ARRAY<STRING>
)
OPTIONS (description = {{ description | literal }})
AS (
  WITH cut AS (
    SELECT position, text, REPLACE(REGEXP_EXTRACT(text, r'^{{ token }}'), '`', '') AS name
    FROM
      UNNEST(REGEXP_EXTRACT_ALL(CONCAT('(', p_text, '\n)'), r'{{ token }}{{ space }}')) AS text
      WITH OFFSET AS position
  ),

  named AS (
    SELECT
      position,
      text,
      UPPER(name) AS word,
      IF(
        {{ matches.is_wildcard_of('id', 'p_source_id') | indent(8) }}
        AND (p_only IS NULL OR id IN UNNEST(p_only)),
        id,
        NULL
      ) AS wildcard
    FROM (SELECT *, {{ matches.full_name('name', 'p_project') }} AS id FROM cut)
  ),

  placed AS (
    SELECT
      *,
      LAG(word) OVER (ORDER BY position) AS previous,
      LEAD(word) OVER (ORDER BY position) AS next_word,
      COUNTIF(word = '(') OVER (ORDER BY position) - COUNTIF(word = ')') OVER (ORDER BY position) AS depth,
      IF(
        LAG(word) OVER (ORDER BY position) = 'AS',
        LAG(wildcard, 2) OVER (ORDER BY position) IS NOT NULL,
        LAG(wildcard) OVER (ORDER BY position) IS NOT NULL AND REGEXP_CONTAINS(word, r'^\w+$')
        AND word NOT IN (
          'AS', 'CROSS', 'EXCEPT', 'FOR', 'FULL', 'GROUP', 'HAVING', 'INNER', 'INTERSECT', 'JOIN', 'LEFT', 'LIMIT',
          'ON', 'ORDER', 'OUTER', 'QUALIFY', 'RIGHT', 'TABLESAMPLE', 'UNION', 'USING', 'WHERE', 'WINDOW'
        )
      ) AS is_alias
    FROM named
  ),

  -- A token belongs to the last SELECT between the same brackets, if there is one.
  scoped AS (
    SELECT
      *,
      LAST_VALUE(CASE word WHEN 'SELECT' THEN position WHEN '(' THEN -1 END IGNORE NULLS)
        OVER (PARTITION BY depth ORDER BY position) AS select_position,
      LOGICAL_OR(is_alias) OVER (PARTITION BY word) AS names_alias
    FROM placed
  )

  SELECT
    position,
    text,
    word,
    next_word,
    wildcard,
    word = '*' AND CASE
      WHEN previous = '.' THEN LAG(names_alias, 2) OVER (ORDER BY position)
      WHEN previous IN ('SELECT', 'DISTINCT', 'ALL', 'STRUCT', ',')
        THEN COUNT(wildcard) OVER (PARTITION BY select_position) > 0
      ELSE FALSE
    END AS is_star,
    (wildcard IS NOT NULL AND (select_position < 0 OR next_word IN ('PIVOT', 'UNPIVOT')))
    OR (names_alias AND NOT is_alias AND previous NOT IN ('.', 'AS') AND next_word != '.')
    OR (word = '|' AND next_word = '>') AS takes_rows
  FROM scoped
)
