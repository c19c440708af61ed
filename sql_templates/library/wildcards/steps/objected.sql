{% import 'library/wildcards/types.sql' as wildcard_types %}
-- Each named wildcard that something objects to: a row for its weightiest objection, and one for each of its pieces.
objected AS (
  SELECT
    CONCAT(@dataset_id, '.', wildcard) AS wildcard,
    IF(is_named, objection, NULL) AS objection,
    table_name,
    giver_name,
    giver_is_shard,
    misread_path,
    giver_key AS format_key,
    MAX(IF(is_wanted, source_date, NULL)) OVER (PARTITION BY wildcard, reader) AS wanted_date,
    IF(
      is_piece,
      FORMAT(
        'SELECT *, CONCAT(%T%s) AS bqtools_suffix FROM `%s.%s`',
        SUBSTR(RTRIM(reader, '*'), LENGTH(wildcard)), IF(ENDS_WITH(reader, '*'), ', _TABLE_SUFFIX', ''), @dataset_id,
        reader
      ),
      NULL
    ) AS query
  FROM readers AS r
  QUALIFY
    LOGICAL_OR(r.is_named AND NOT r.is_sound) OVER (PARTITION BY r.wildcard)
    AND (r.is_piece OR r.is_named)
    AND ROW_NUMBER() OVER (
      PARTITION BY r.wildcard, r.reader
      ORDER BY IFNULL(STRPOS('{{ wildcard_types.objections }}', r.objection), 99), r.source_date DESC, r.table_name
    ) = 1
),

-- A wildcard that matches no shard gets no rows in the schema of the latest shard.
unmatched AS (
  SELECT
    id AS wildcard,
    'unmatched' AS objection,
    latest.table_name,
    latest.table_name AS giver_name,
    TRUE AS giver_is_shard,
    CAST(NULL AS STRING) AS misread_path,
    latest.format_key,
    latest.source_date AS wanted_date,
    FORMAT("SELECT *, '' AS bqtools_suffix FROM `%s.%s` WHERE FALSE", @dataset_id, latest.table_name) AS query
  FROM UNNEST(@wildcards) AS id
  CROSS JOIN described AS latest
  QUALIFY
    NOT LOGICAL_OR(latest.is_shard AND STARTS_WITH(CONCAT(@dataset_id, '.', latest.table_name), RTRIM(id, '*')))
      OVER (PARTITION BY id)
    AND ROW_NUMBER() OVER (PARTITION BY id ORDER BY latest.source_date DESC, latest.kind) = 1
)
