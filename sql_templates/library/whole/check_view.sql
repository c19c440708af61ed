/*
Runs the assertions of a view, if an input, the definition or an assertion has changed, or if one failed last time. It
raises if one fails, and never changes the view.

- `transform_resource_id`: a table function with no arguments and the SQL of the view.
- `view_id`: the view.
- `execution_options`: a JSON object, or NULL, as for `refresh_table`.

Returns the row of `refresh_table`.
*/
{% import 'library/chain/types.sql' as chain %}
CREATE OR REPLACE PROCEDURE `{{ library }}.check_view`(
  transform_resource_id STRING, view_id STRING, execution_options JSON
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_watch {{ chain.watch }};

  CALL `{{ library }}.run_whole`(TRUE, transform_resource_id, view_id, execution_options, NULL, TRUE, v_watch);
END
