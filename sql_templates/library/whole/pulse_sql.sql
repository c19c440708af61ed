/*
Internal: an expression for a number that moves when rows are streamed to a table.

- `count`: its rows. That includes the streaming buffer, and is free.
- `buffer`, where a count is refused or billed: its partitions that are none. A buffer gives a new number every time.
- `none`, for shards that cannot be counted.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.pulse_sql`(p_id STRING, p_method STRING)
RETURNS STRING
AS (
  CASE p_method
    WHEN 'count' THEN FORMAT('(SELECT COUNT(*) FROM `%s%s`)', p_id, IF(ENDS_WITH(p_id, '_'), '*', ''))
    WHEN 'buffer' THEN CONCAT(
      "(SELECT IFNULL(BIT_XOR(IF(other_id LIKE '%STREAMING%', UNIX_MICROS(CURRENT_TIMESTAMP()), version)), 0) FROM (",
      `{{ library }}.partitions_sql`(p_id),
      ") WHERE other_id LIKE '%UNPARTITIONED%')"
    )
    ELSE '0'
  END
)
OPTIONS (description = {{ description | literal }})
