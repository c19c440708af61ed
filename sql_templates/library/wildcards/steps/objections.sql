-- What a table has against being read that way.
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
