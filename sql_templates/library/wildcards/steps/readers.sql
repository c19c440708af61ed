-- The tables under each wildcard that the SQL names, with the widest way to read them that nothing objects to.
SELECT
  wildcard,
  judged.*,
  judged.reader_length = LENGTH(wildcard) - 1 AS is_named,
  judged.is_sound AND (judged.is_shard OR NOT judged.has_odd_layout)
  AND judged.reader_length = MIN(IF(judged.is_sound, judged.reader_length, NULL))
    OVER (PARTITION BY wildcard, judged.table_name) AS is_piece
FROM (
  SELECT *, COUNT(objection) OVER (PARTITION BY reader) = 0 AS is_sound FROM objections
) AS judged
CROSS JOIN (SELECT SUBSTR(id, LENGTH(@dataset_id) + 2) AS wildcard FROM UNNEST(@wildcards) AS id)
WHERE STARTS_WITH(judged.table_name, RTRIM(wildcard, '*')) AND judged.reader_length >= LENGTH(wildcard) - 1
