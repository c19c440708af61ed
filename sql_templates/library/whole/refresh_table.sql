/*
Replaces a table whole with the rows of a transform, in one step, and only if an input or the definition has changed.
If an assertion fails, or rows would go that cannot be built again, the old ones stay. Safe to run twice at once.

- `transform_resource_id`: a table function with no arguments.
- `destination_table_id`: the table to maintain. It is created if it is missing.
- `execution_options`: a JSON object, or NULL. List what the transform reads in `lookups`.
- `destination_table_options`: a JSON object, or NULL. The table may have any partitioning, or none.

Returns the row of `run_flow`, with no dates. A refresh has one entry in `reasons`, whose date is NULL.
*/
{% import 'library/chain/types.sql' as chain %}
CREATE OR REPLACE PROCEDURE `{{ library }}.refresh_table`(
  transform_resource_id STRING, destination_table_id STRING, execution_options JSON, destination_table_options JSON
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_watch {{ chain.watch }};

  CALL `{{ library }}.run_whole`(
    FALSE, transform_resource_id, destination_table_id, execution_options, destination_table_options, TRUE, v_watch
  );
END
