/*
Finds the newest date on which a time-partitioned table has rows, from metadata.

- `partitioned_table_id`: `project.dataset.table`.
- `last_date`: receives the date, or NULL if the table is empty.
*/
CREATE OR REPLACE PROCEDURE `{{ library }}.get_last_date_partition`(partitioned_table_id STRING, OUT last_date DATE)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_dates ARRAY<DATE>;
  CALL `{{ library }}.get_date_partitions`(partitioned_table_id, v_dates);
  SET last_date = v_dates[SAFE_OFFSET(0)];
END
