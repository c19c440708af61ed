/*
Lists the dates of a sharded table, newest first, from metadata. A shard is `<prefix>YYYYMMDD`, also with `fresh_` or
`intraday_` before the date.

- `sharded_table_dataset_id`: `project.dataset`.
- `sharded_table_prefix`: the name before the date, such as `events_`.
- `shard_dates`: receives the dates, each once.
*/
{% import 'library/ids.sql' as ids %}
CREATE OR REPLACE PROCEDURE `{{ library }}.get_date_shards`(
  sharded_table_dataset_id STRING, sharded_table_prefix STRING, OUT shard_dates ARRAY<DATE>
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_prefix_id STRING DEFAULT CONCAT(sharded_table_dataset_id, '.', sharded_table_prefix);

  EXECUTE IMMEDIATE FORMAT(
    'SELECT ARRAY(SELECT DISTINCT source_date FROM (%s) ORDER BY source_date DESC)',
    `{{ library }}.shards_sql`({{ ids.checked('v_prefix_id', 'The dataset and prefix') }})
  ) INTO shard_dates;
END
