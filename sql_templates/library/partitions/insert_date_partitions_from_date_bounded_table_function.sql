/*
Adds a table function's rows for a range of dates to a table that is partitioned by day, and deletes nothing. Columns
are matched by name and new ones are added; a row outside the range fails the call. If a flow maintains the table, its
next run builds these dates again.

- `destination_table_id`: `project.dataset.table`.
- `source_table_function_id`: a table function of `(start_date DATE, end_date DATE)`.
- `start_date`, `end_date`: the days to insert, both inclusive.
*/
{% import 'library/ids.sql' as ids %}
CREATE OR REPLACE PROCEDURE `{{ library }}.insert_date_partitions_from_date_bounded_table_function`(
  destination_table_id STRING, source_table_function_id STRING, start_date DATE, end_date DATE
)
OPTIONS (description = {{ description | literal }})
BEGIN
  CALL `{{ library }}.edit_dates`(
    {{ ids.checked('destination_table_id', 'destination_table_id') }},
    NULL,
    {{ ids.checked('source_table_function_id', 'source_table_function_id') }},
    start_date,
    end_date
  );
END
