/*
Creates a table, partitioned by day, from a table function's rows for a range of dates. An existing table is replaced
once the new one is whole, unless that would drop its access policies. It locks the table through
`bqtools_state_<table>`, which it creates if need be. If a flow maintains the table, its next run builds it again.

- `destination_table_id`: `project.dataset.table`.
- `source_table_function_id`: a table function of `(start_date DATE, end_date DATE)`.
- `start_date`, `end_date`: the days to build, both inclusive.
- `table_options`: the keys of `destination_table_options`, or NULL.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.create_table_from_date_bounded_table_function`(
  destination_table_id STRING, source_table_function_id STRING, start_date DATE, end_date DATE, table_options JSON
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_table_id STRING DEFAULT {{ ids.checked('destination_table_id', 'destination_table_id') }};
  DECLARE v_function_id STRING DEFAULT {{ ids.checked('source_table_function_id', 'source_table_function_id') }};
  DECLARE v_tables {{ types.tables }};
  DECLARE v_columns {{ types.columns }};
  DECLARE v_existing, v_layout {{ types.layout }};
  DECLARE v_batches {{ types.batches }};
  DECLARE v_lease {{ types.lock }};
  DECLARE v_built {{ types.built_dates }};
  DECLARE v_findings {{ types.findings }};

  CALL `{{ library }}.check_date_range`(start_date, end_date);
  CALL `{{ library }}.check_options`('destination_table_options', table_options, NULL);
  IF DATE_DIFF(end_date, start_date, DAY) >= {{ types.max_dates }} THEN
    RAISE USING MESSAGE = FORMAT(
      'From %t to %t is more than {{ types.max_dates }} days. Name fewer.', start_date, end_date
    );
  END IF;
  SET v_batches = `{{ library }}.batch_dates`(
    ARRAY(
      SELECT AS STRUCT one_date AS date, 'full' AS reason FROM UNNEST(
        GENERATE_DATE_ARRAY(start_date, end_date)
      ) AS one_date
    ),
    366,
    FALSE
  );
  CALL `{{ library }}.open_table`(v_table_id, v_tables);
  CALL `{{ library }}.describe_transform`(v_function_id, v_columns);
  CALL `{{ library }}.describe_table`(v_table_id, v_existing);
  CALL `{{ library }}.choose_layout`(v_columns, table_options, v_existing, v_layout);

  CALL `{{ library }}.ensure_state`(v_table_id, v_tables, TRUE);
  CALL `{{ library }}.begin_swap`(v_table_id, `{{ library }}.plain_lock`(v_table_id, GENERATE_UUID(), TRUE), v_lease);
  BEGIN
    CALL `{{ library }}.create_successor`(
      v_table_id, `{{ library }}.has_table`(v_tables, v_table_id), v_existing, v_layout, table_options, [], [], FALSE
    );
    CALL `{{ library }}.build_new_table`(v_table_id, v_lease, v_layout, v_function_id, v_batches, FALSE, v_built);
    EXECUTE IMMEDIATE FORMAT(
      '''CREATE TABLE `%s` AS
      SELECT * REPLACE (TRUE AS is_stale), CAST(
        [] AS {{ types.assertions }}
      ) AS assertions, '' AS date_column FROM `%s`''',
      {{ ids.own_table('v_table_id', 'staged') }}, v_lease.state_id
    );
    CALL `{{ library }}.finish_swap`(v_table_id, v_lease, v_findings);
    CALL `{{ library }}.release_lease`(v_lease);
  EXCEPTION WHEN ERROR THEN
    CALL `{{ library }}.release_lease`(v_lease);
    RAISE;
  END;
END
