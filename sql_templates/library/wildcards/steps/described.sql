-- The tables under the prefix, each with a key for its schema and a text for its partitioning and clustering.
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
