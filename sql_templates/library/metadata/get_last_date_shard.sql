/*
Finds the newest date of a sharded table, from metadata.

- `sharded_table_dataset_id`: `project.dataset`.
- `sharded_table_prefix`: the name before the date, such as `events_`.
- `last_date`: receives the date, or NULL if there is no shard.
*/
CREATE OR REPLACE PROCEDURE `{{ library }}.get_last_date_shard`(
  sharded_table_dataset_id STRING, sharded_table_prefix STRING, OUT last_date DATE
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_dates ARRAY<DATE>;
  CALL `{{ library }}.get_date_shards`(sharded_table_dataset_id, sharded_table_prefix, v_dates);
  SET last_date = v_dates[SAFE_OFFSET(0)];
END
