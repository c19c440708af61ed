/*
Internal: what the SQL of a routine or view comes to, whatever its comments and white space. Code in another language
is taken as it stands. A deploy computes the same hash and names.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.read_code`(p_text STRING, p_is_sql BOOL)
RETURNS {{ types.code }}
AS ((
  SELECT AS STRUCT
    CAST(CONCAT('0x', LEFT(TO_HEX(MD5(IFNULL(IF(p_is_sql, plain, p_text), ''))), 15)) AS INT64) AS content,
    ARRAY(
      SELECT DISTINCT REGEXP_REPLACE(path, r'{{ name_trim_pattern }}', '') AS name
      FROM UNNEST(
        REGEXP_EXTRACT_ALL(REGEXP_REPLACE(p_text, r'{{ not_code_pattern }}', r'\1'), r'{{ name_pattern }}')
      ) AS path
      WHERE p_is_sql
      ORDER BY name
    ) AS names,
    CONCAT(IF(REGEXP_CONTAINS(plain, r'(?i)(?:SELECT|DISTINCT|ALL|STRUCT|[,.]) \*'), '*', ''), '`', words, '`') AS words
  FROM (
    SELECT
      STRING_AGG(token, ' ' ORDER BY position) AS plain,
      STRING_AGG(DISTINCT REGEXP_EXTRACT(LOWER(token), r'^`?([\w][^`]*)`?$'), '`') AS words
    FROM UNNEST(REGEXP_EXTRACT_ALL(p_text, r'{{ token_pattern }}')) AS token WITH OFFSET AS position
    WHERE NOT REGEXP_CONTAINS(token, r'^(?:--|#|/\*)')
  )
))
OPTIONS (description = {{ description | literal }})
