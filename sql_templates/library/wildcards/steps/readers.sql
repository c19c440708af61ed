-- Each table, once for every way to read it: each wildcard from the widest to the narrowest, and then by its own name.
-- The giver is the table whose schema that way takes.
members AS (
  SELECT
    *,
    FIRST_VALUE(table_name) OVER newest_first AS giver_name,
    FIRST_VALUE(format_key) OVER newest_first AS giver_key,
    FIRST_VALUE(is_shard) OVER newest_first AS giver_is_shard,
    creation_time = MAX(creation_time) OVER (PARTITION BY reader) AS is_newest
  FROM (
    SELECT
      described.*,
      reader_length,
      IF(reader_length > LENGTH(table_name), table_name, CONCAT(LEFT(table_name, reader_length), '*')) AS reader
    FROM described, UNNEST(GENERATE_ARRAY(LENGTH(@prefix), LENGTH(table_name) + 1)) AS reader_length
  )
  WINDOW newest_first AS (PARTITION BY reader ORDER BY creation_time DESC, table_name DESC)
),

-- What a table has against being read that way.
objections AS (
  SELECT
    members.*,
    misreadings.misread_path,
    CASE
      WHEN NOT members.is_table THEN 'view'
      WHEN members.has_odd_layout AND COUNT(DISTINCT members.layout) OVER (PARTITION BY members.reader) > 1
        THEN 'layout'
      WHEN members.is_current AND misreadings.misread_path IS NOT NULL THEN 'current'
      WHEN NOT LOGICAL_OR(members.is_shard) OVER (PARTITION BY members.reader) THEN NULL
      WHEN NOT members.is_shard AND misreadings.clashes THEN 'clash'
      -- To `SELECT *` another table would lend its own columns.
      WHEN
        members.is_current AND NOT members.giver_is_shard AND @used_pattern = ''
        AND members.format_key != members.giver_key
        THEN 'foreign'
      WHEN members.is_wanted AND misreadings.misread_path IS NOT NULL THEN 'older'
      WHEN members.is_newest AND members.format_key != members.giver_key THEN 'tie'
    END AS objection
  FROM members
  LEFT JOIN misreadings ON members.giver_key = misreadings.giver_key AND members.format_key = misreadings.format_key
),

-- The tables under each wildcard that the SQL names, with the widest way to read them that nothing objects to.
readers AS (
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
)
