-- The tables under the prefix, each with a key for its schema and a text for its partitioning and clustering.
described AS (
  SELECT
    matched.*,
    shapes.* EXCEPT (table_name),
    shapes.layout != FIRST_VALUE(shapes.layout) OVER (ORDER BY matched.source_date DESC, matched.kind) AS has_odd_layout
  FROM matched
  INNER JOIN (
    SELECT
      table_name,
      FARM_FINGERPRINT(
        STRING_AGG(IF(is_hidden = 'NO', CONCAT(column_name, ' ', data_type), NULL) ORDER BY ordinal_position)
      ) AS format_key,
      STRING_AGG(
        IF(
          is_partitioning_column = 'YES' OR clustering_ordinal_position IS NOT NULL,
          FORMAT('%s %s %t;', column_name, is_partitioning_column, clustering_ordinal_position),
          ''
        ),
        '' ORDER BY column_name
      ) AS layout
    FROM listed_columns
    GROUP BY table_name
  ) AS shapes ON matched.table_name = shapes.table_name
),

used_fields AS (
  SELECT DISTINCT
    described.format_key,
    LOWER(field.field_path) AS path,
    REGEXP_EXTRACT(field.data_type, r'^(?:ARRAY<)?\w+') AS data_type
  FROM listed_fields AS field
  INNER JOIN described ON field.table_name = described.table_name
  WHERE REGEXP_CONTAINS(LOWER(field.field_path), @used_pattern)
),

-- What a table of one format loses when it is read in the giver's.
misreadings AS (
  SELECT
    giver.format_key AS giver_key,
    own.format_key,
    MIN(own.path) AS misread_path,
    LOGICAL_OR(given.path IS NOT NULL) AS clashes
  FROM (SELECT DISTINCT format_key FROM described) AS giver
  CROSS JOIN used_fields AS own
  LEFT JOIN used_fields AS given ON giver.format_key = given.format_key AND own.path = given.path
  WHERE own.data_type IS DISTINCT FROM given.data_type
  GROUP BY giver.format_key, own.format_key
)
