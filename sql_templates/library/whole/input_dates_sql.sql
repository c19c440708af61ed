/*
Internal: a query for the dates of some inputs, by shard or partition, with their rows, bytes and length in days. With
no inputs it gives NULL. Integer ranges may look like dates, but hardly all those of a table do.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.input_dates_sql`(p_ids ARRAY<STRING>)
RETURNS STRING
AS ((
  SELECT
    STRING_AGG(
      IF(
        ENDS_WITH(id, '_'),
        FORMAT(
          """SELECT
            %T AS id, source_date AS input_date, MAX(row_count) AS row_count, SUM(size_bytes) AS size_bytes, 1 AS days
          FROM (%s) GROUP BY source_date""",
          id, `{{ library }}.shards_sql`(id)
        ),
        FORMAT(
          """SELECT %T AS id, partition_date AS input_date, row_count, size_bytes, days FROM (%s)
          QUALIFY COUNTIF(NOT STARTS_WITH(other_id, '__')) OVER () = 0 AND partition_date IS NOT NULL""",
          id, `{{ library }}.partitions_sql`(id)
        )
      ),
      ' UNION ALL ' ORDER BY id
    )
  FROM UNNEST(p_ids) AS id
))
OPTIONS (description = {{ description | literal }})
