/*
Creates a table, partitioned by day, from a table function's rows for a range of dates. An existing table is replaced
once the new one is whole, unless that would drop its access policies. It locks the table through
`bqtools_state_<table>`, which it creates if need be. If a flow maintains the table, the dates that it holds are kept,
a range that includes one is refused, and its next run builds the others again.

- `destination_table_id`: `project.dataset.table`.
- `source_table_function_id`: a table function of `(start_date DATE, end_date DATE)`.
- `start_date`, `end_date`: the days to build, both inclusive.
- `table_options`: the keys of `destination_table_options`, or NULL.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
{% import 'library/state/locks.sql' as locks with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.create_table_from_date_bounded_table_function`(
  destination_table_id STRING, source_table_function_id STRING, start_date DATE, end_date DATE, table_options JSON
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_table_id STRING DEFAULT {{ ids.checked('destination_table_id', 'destination_table_id') }};
  DECLARE v_function_id STRING DEFAULT {{ ids.checked('source_table_function_id', 'source_table_function_id') }};
  DECLARE v_table {{ types.destination }};
  DECLARE v_columns {{ types.columns }};
  DECLARE v_existing, v_layout {{ types.layout }};
  DECLARE v_held ARRAY<DATE>;
  DECLARE v_lease {{ types.lock }};
  DECLARE v_batch_start DATE DEFAULT start_date;
  DECLARE v_findings {{ types.findings }};
  DECLARE v_is_swapped BOOL;
  DECLARE v_error STRING;

  CALL `{{ library }}.check_date_range`(start_date, end_date);
  CALL `{{ library }}.check_options`(NULL, table_options, NULL);
  IF DATE_DIFF(end_date, start_date, DAY) >= {{ types.max_dates }} THEN
    RAISE USING MESSAGE = FORMAT(
      'From %t to %t is more than {{ types.max_dates }} days. Name fewer.', start_date, end_date
    );
  END IF;
  CALL `{{ library }}.open_table`(v_table_id, v_table);
  CALL `{{ library }}.protect_held_dates`(v_table_id, v_table, start_date, end_date, v_held);
  CALL `{{ library }}.describe_transform`(v_function_id, v_columns);
  CALL `{{ library }}.describe_table`(v_table_id, v_existing);
  CALL `{{ library }}.choose_layout`(v_columns, table_options, v_existing, v_layout);

  CALL `{{ library }}.open_state`(v_table_id, v_table.has_state);
  CALL `{{ library }}.begin_swap`(v_table_id, GENERATE_UUID(), TRUE, v_lease);
  BEGIN
    CALL `{{ library }}.create_successor`(
      v_table_id, v_lease, v_table.created_at IS NOT NULL, v_existing, v_layout, table_options,
      GENERATE_DATE_ARRAY(start_date, end_date), v_held, FALSE
    );
    WHILE v_batch_start <= end_date DO
    {% call locks.locked('v_lease') %}
      BEGIN
        EXECUTE IMMEDIATE `{{ library }}.insert_sql`(
          {{ ids.own_table('v_table_id', 'new') }}, v_layout, v_function_id,
          [STRUCT(v_batch_start AS start_date, LEAST(v_batch_start + 365, end_date) AS end_date)], NULL, FALSE
        );
      EXCEPTION WHEN ERROR THEN
        SET v_error = @@error.message;
        {{ locks.roll_back() | indent(8) }}
        LEAVE;
      END;
    {% endcall %}
      IF v_error IS NOT NULL THEN
        RAISE USING MESSAGE = v_error;
      END IF;
      SET v_batch_start = v_batch_start + 366;
    END WHILE;
    EXECUTE IMMEDIATE FORMAT(
      """CREATE TABLE `%s` DEFAULT COLLATE '' AS
      SELECT
        * REPLACE (TRUE AS is_stale, CAST(NULL AS STRING) AS stale_reason),
        CAST([] AS {{ types.assertions }}) AS assertions, '' AS date_column
      FROM `%s` WHERE partition_date NOT IN UNNEST(@held)""",
      {{ ids.own_table('v_table_id', 'staged') }}, v_lease.state_id
    )
    USING v_held AS held;
    CALL `{{ library }}.finish_swap`(v_table_id, v_lease, v_findings, v_is_swapped);
    CALL `{{ library }}.release_lease`(v_lease);
  EXCEPTION WHEN ERROR THEN
    CALL `{{ library }}.hold_lease`(v_lease);
    CALL `{{ library }}.finish_swap`(v_table_id, v_lease, v_findings, v_is_swapped);
    CALL `{{ library }}.release_lease`(v_lease);
    RAISE;
  END;
  IF NOT v_is_swapped THEN
    RAISE USING MESSAGE = CONCAT('The old table stays. ', v_findings[OFFSET(0)].message);
  END IF;
END
