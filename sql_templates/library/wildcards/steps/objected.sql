{% import 'library/wildcards/types.sql' as wildcard_types %}
-- Each named wildcard that something objects to: a row for its weightiest objection, and one for each of its pieces.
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
