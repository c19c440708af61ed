/*
Internal: what has become of a table since its last refresh. Only one that free metadata shows as touched is inspected.

- `sound`: nothing. `touched`: only its description, labels or the like have changed.
- `missing`. `foreign`: `refresh_table` did not build this table. `unfinished`: it did, but stopped before noting it.
- `grown`: someone has added rows, or a column with values. `edited`: someone has changed or deleted rows.
- `altered`: it has gained or lost a column, or its partitions have expired.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/tables/schemas.sql' as schemas %}
{% import 'library/types.sql' as types %}
{% import 'library/whole/types.sql' as whole %}
CREATE OR REPLACE PROCEDURE `{{ library }}.judge_table`(
  p_table_id STRING, p_memory {{ whole.memory }}, INOUT p_table {{ types.destination }}, OUT p_condition STRING
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_was_written, v_has_other_columns, v_expires BOOL;

  IF p_memory.seen.modified_at IS NOT NULL AND p_table.modified_at IS DISTINCT FROM p_memory.seen.modified_at THEN
    -- Another run may have finished since the table was looked up.
    CALL `{{ library }}.find_destination`(p_table_id, p_table);
  END IF;
  SET p_condition = CASE
    WHEN p_table.created_at IS NULL THEN 'missing'
    WHEN p_memory.is_dated OR p_memory.build.built_at IS NULL THEN 'foreign'
    WHEN p_memory.seen.created_at IS NULL THEN 'unfinished'
    WHEN p_table.created_at != p_memory.seen.created_at THEN 'foreign'
    WHEN p_table.row_count > GREATEST(p_memory.seen.row_count, p_memory.build.row_count) THEN 'grown'
    WHEN p_table.modified_at = p_memory.seen.modified_at AND p_table.row_count = p_memory.seen.row_count THEN 'sound'
  END;
  IF p_condition IS NOT NULL THEN
    RETURN;
  END IF;

  EXECUTE IMMEDIATE FORMAT(
    '''SELECT
      (SELECT IFNULL(MAX(modified_at) > @memory.seen.modified_at, FALSE) FROM (%s)),
      {{ whole.columns_key('layout.columns') }} != @memory.build.columns_key,
      EXISTS(
        SELECT 1 FROM `%s`.INFORMATION_SCHEMA.TABLE_OPTIONS
        WHERE table_name = %T AND option_name = 'partition_expiration_days'
      )
    FROM (SELECT (%s) AS layout)''',
    `{{ library }}.partitions_sql`(p_table_id), {{ ids.dataset('p_table_id') }}, {{ ids.name('p_table_id') }},
    {{ schemas.table_query('p_table_id') | indent(4) }}
  )
  INTO v_was_written, v_has_other_columns, v_expires
  USING p_memory AS memory;
  SET p_condition = CASE
    WHEN v_was_written THEN IF(v_has_other_columns, 'grown', 'edited')
    WHEN p_table.row_count < p_memory.seen.row_count THEN IF(v_expires, 'altered', 'edited')
    WHEN v_has_other_columns THEN 'altered'
    ELSE 'touched'
  END;
END
