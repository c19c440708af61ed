/*
Deletes whole days from a table that is partitioned by day. If a flow maintains the table, its next run builds them
again.

- `table_id`: `project.dataset.table`.
- `date_column_name`: the table's partition column.
- `start_date`, `end_date`: the days to delete, both inclusive.
*/
{% import 'library/ids.sql' as ids %}
CREATE OR REPLACE PROCEDURE `{{ library }}.delete_date_partitions`(
  table_id STRING, date_column_name STRING, start_date DATE, end_date DATE
)
OPTIONS (description = {{ description | literal }})
BEGIN
  CALL `{{ library }}.edit_dates`(
    {{ ids.checked('table_id', 'table_id') }}, IFNULL(date_column_name, ''), NULL, start_date, end_date
  );
END
