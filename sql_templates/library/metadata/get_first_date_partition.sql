/*
Finds the oldest date on which a time-partitioned table has rows, from metadata.

- `partitioned_table_id`: `project.dataset.table`.
- `first_date`: receives the date, or NULL if the table is empty.
*/
CREATE OR REPLACE PROCEDURE `{{ library }}.get_first_date_partition`(partitioned_table_id STRING, OUT first_date DATE)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_dates ARRAY<DATE>;
  CALL `{{ library }}.get_date_partitions`(partitioned_table_id, v_dates);
  SET first_date = ARRAY_REVERSE(v_dates)[SAFE_OFFSET(0)];
END
