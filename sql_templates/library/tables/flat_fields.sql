/*
Internal: every column and nested field, parents first. Types lose their length limits, collations and NOT NULL.
*/
{% import 'library/tables/paths.sql' as paths %}
{% import 'library/tables/types.sql' as table_types %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.flat_fields`(p_columns {{ types.columns }})
RETURNS {{ table_types.fields }}
AS (
  ARRAY(
    WITH listed AS (
      SELECT
        REGEXP_REPLACE(
          STRING_AGG(CONCAT('`', c.name, '` ', c.data_type, ','), '' ORDER BY position),
          r"(`[^`]*`)|\([\d, ]*\)| NOT NULL| COLLATE '[^']*'",
          r'\1'
        ) AS text
      FROM UNNEST(p_columns) AS c WITH OFFSET AS position
    ),

    -- A token is a comma, a closing bracket, or the words up to either or through an opening bracket.
    tokens AS (
      SELECT
        listed.text,
        token,
        IFNULL(LAG(token) OVER (ORDER BY position), ',') AS previous,
        CAST(SUM(LENGTH(token)) OVER (ORDER BY position) AS INT64) - LENGTH(token) + 1 AS starts_at,
        COUNTIF(ENDS_WITH(token, '<')) OVER (ORDER BY position) - IF(ENDS_WITH(token, '<'), 1, 0)
        - COUNTIF(token = '>') OVER (ORDER BY position) + IF(token = '>', 1, 0) AS brackets_open_before
      FROM listed,
        UNNEST(REGEXP_EXTRACT_ALL(listed.text, r'(?:`[^`]*`|[^`<>,])+<?|[>,]')) AS token WITH OFFSET AS position
    ),

    -- A field ends at the next comma or closing bracket on its own level.
    spans AS (
      SELECT
        text,
        starts_at,
        token != '>' AND (previous = ',' OR ENDS_WITH(previous, 'STRUCT<')) AS is_field,
        MIN(IF(token IN (',', '>'), starts_at, NULL))
          OVER (PARTITION BY brackets_open_before ORDER BY starts_at DESC) AS ends_at
      FROM tokens
    ),

    fields AS (
      SELECT
        starts_at,
        ends_at,
        IFNULL(TRIM(REGEXP_EXTRACT(field, r'^(`[^`]*`|\w+) '), '`'), '(unnamed)') AS name,
        REGEXP_REPLACE(field, r'^(?:`[^`]*`|\w+) ', '') AS data_type
      FROM (
        SELECT starts_at, ends_at, TRIM(SUBSTR(text, starts_at, ends_at - starts_at)) AS field FROM spans WHERE is_field
      )
    )

    SELECT AS STRUCT
      STRING_AGG(
        IF(step.starts_at = f.starts_at, step.name, {{ paths.element('step.name', 'step.data_type') }}),
        '.' ORDER BY step.starts_at
      ) AS path,
      f.data_type
    FROM fields AS f
    CROSS JOIN fields AS step
    WHERE f.starts_at BETWEEN step.starts_at AND step.ends_at
    GROUP BY f.starts_at, f.data_type
    ORDER BY f.starts_at
  )
)
OPTIONS (description = {{ description | literal }})
