/*
Lists the dates of a sharded table, newest first, from metadata. A shard is `<prefix>YYYYMMDD`, also with `fresh_` or
`intraday_` before the date.

- `sharded_table_dataset_id`: `project.dataset`.
- `sharded_table_prefix`: the name before the date, such as `events_`.
- `shard_dates`: receives the dates, each once.
*/
CREATE OR REPLACE PROCEDURE `{{ library }}.get_date_shards`(
  sharded_table_dataset_id STRING, sharded_table_prefix STRING, OUT shard_dates ARRAY<DATE>
)
OPTIONS (description = {{ description | literal }})
BEGIN
  EXECUTE IMMEDIATE FORMAT(
    'SELECT ARRAY(SELECT DISTINCT source_date FROM (%s) ORDER BY source_date DESC)',
    `{{ library }}.shards_sql`(
      `{{ library }}.checked_id`(CONCAT(sharded_table_dataset_id, '.', sharded_table_prefix), 'The dataset and prefix')
    )
  ) INTO shard_dates;
END
