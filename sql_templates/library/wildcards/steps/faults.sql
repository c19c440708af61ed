{% import 'library/wildcards/types.sql' as wildcard_types %}
{% set move = 'Rename it, or move it to another dataset.' %}
SELECT STRUCT(
  ARRAY_AGG(DISTINCT wildcard) AS wildcards,
  STRING_AGG(
    CASE
      WHEN objection = 'unmatched'
        THEN FORMAT('%s matches no shard. Read a wider wildcard, or wait for a shard.', wildcard)
      WHEN objection = 'view'
        THEN FORMAT(
          '%s is a view or an external table, which fails every query of %s. {{ move }}', table_name, wildcard
        )
      WHEN objection = 'layout'
        THEN FORMAT(
          '%s is partitioned or clustered unlike the latest shard, which fails every query of %s. %s',
          table_name, wildcard, 'Create it again like that shard, or move it to another dataset.'
        )
      WHEN objection = 'clash'
        THEN FORMAT('%s is no shard, and its types clash with the others under %s. {{ move }}', table_name, wildcard)
      WHEN objection IS NOT NULL AND NOT giver_is_shard
        THEN FORMAT(
          '%s is no shard, but was created last, so it sets the schema of %s. {{ move }}', giver_name, wildcard
        )
      WHEN objection IS NOT NULL
        THEN FORMAT(
          '%s was created last, so it sets the schema of %s, but it lacks %s as %s has it. %s',
          giver_name, wildcard, IFNULL(misread_path, 'some field'), table_name,
          FORMAT('Create %s again as a copy of itself, or wait for the next shard.', table_name)
        )
    END
    ORDER BY STRPOS('{{ wildcard_types.objections }}', objection), wildcard LIMIT 1
  ) AS problem,
  LOGICAL_AND(objection IN ('older', 'tie')) AS is_current,
  ARRAY_AGG(
    IF(query IS NULL, NULL, STRUCT(wildcard, query, format_key, giver_name, wanted_date)) IGNORE NULLS
    ORDER BY query LIMIT {{ wildcard_types.max_pieces + 1 }}
  ) AS pieces
)
FROM (SELECT * FROM objected UNION ALL SELECT * FROM unmatched)
