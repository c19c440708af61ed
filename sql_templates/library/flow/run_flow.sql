/*
Builds or updates a date-partitioned table from a sharded or partitioned source. After a run the table equals a full
rebuild, or the result says where it does not. Only the dates whose inputs changed are read, and history that the source
has lost is kept. Safe to run twice, or twice at once.

- `source_table_id`: a partitioned table, or a sharded one if it ends in `_` or `_*`.
- `transform_resource_id`: a table function of `(start_date DATE, end_date DATE)`, both inclusive.
- `destination_table_id`: the table to maintain. It is created if it is missing.
- `execution_options`: a JSON object, or NULL for an incremental run with the transform's own defaults.
- `destination_table_options`: a JSON object, or NULL. It applies whenever the table is built.

Returns one row: `status` (`ok`, `idle`, `skipped` or `planned`), `dates`, `reasons`, `held_dates`, `rows_written`,
`warnings`, `findings`, `batches`, `source_bytes`, `source_modified_at`, `revision`, and for a dry run `failing_dates`
and `problems`.
*/
{% import 'library/chain/types.sql' as chain %}
CREATE OR REPLACE PROCEDURE `{{ library }}.run_flow`(
  source_table_id STRING, transform_resource_id STRING, destination_table_id STRING,
  execution_options JSON, destination_table_options JSON
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_watch {{ chain.watch }};

  CALL `{{ library }}.run_dated`(
    source_table_id, transform_resource_id, destination_table_id, execution_options, destination_table_options, TRUE,
    v_watch
  );
END
