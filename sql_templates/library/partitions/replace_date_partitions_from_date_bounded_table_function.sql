/*
Replaces a range of dates with a table function's rows, in one transaction. Columns are matched by name and new ones are
added; a row outside the range fails the call. It locks the table through `bqtools_state_<table>`, which it creates if
need be. If a flow maintains the table, its next run builds these dates again.

- `destination_table_id`: a table that is partitioned by day.
- `date_column_name`: the table's partition column.
- `source_table_function_id`: a table function of `(start_date DATE, end_date DATE)`.
- `start_date`, `end_date`: the days to replace, both inclusive.
*/
{% import 'library/ids.sql' as ids %}
CREATE OR REPLACE PROCEDURE `{{ library }}.replace_date_partitions_from_date_bounded_table_function`(
  destination_table_id STRING, date_column_name STRING, source_table_function_id STRING, start_date DATE, end_date DATE
)
OPTIONS (description = {{ description | literal }})
BEGIN
  CALL `{{ library }}.edit_dates`(
    {{ ids.checked('destination_table_id', 'destination_table_id') }},
    IFNULL(date_column_name, ''),
    {{ ids.checked('source_table_function_id', 'source_table_function_id') }},
    start_date,
    end_date
  );
END
