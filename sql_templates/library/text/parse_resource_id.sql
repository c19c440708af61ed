/*
Splits the id of a table or routine into its parts. An id may come in backticks, as `project:dataset.name`, with a
domain-scoped project, or with a `*` after a final `_`. For anything else `is_valid` is false and the parts are NULL.

- `resource_id`: the id to read.

Returns `resource_id_input`, `is_valid`, `project_id`, `dataset_name`, `resource_name`, `dataset_id`
(`project.dataset`) and `resource_id` (`project.dataset.name`).
*/
{% import 'library/ids.sql' as ids %}
CREATE OR REPLACE FUNCTION `{{ library }}.parse_resource_id`(resource_id STRING)
RETURNS STRUCT<
  resource_id_input STRING, is_valid BOOL, project_id STRING, dataset_name STRING, resource_name STRING,
  dataset_id STRING, resource_id STRING
>
AS ((
  SELECT AS STRUCT
    resource_id AS resource_id_input,
    clean_id IS NOT NULL AS is_valid,
    REGEXP_EXTRACT(clean_id, r'^(.*)\.[^.]*\.[^.]*$') AS project_id,
    REGEXP_EXTRACT(clean_id, r'\.([^.]*)\.[^.]*$') AS dataset_name,
    {{ ids.name('clean_id') }} AS resource_name,
    {{ ids.dataset('clean_id') }} AS dataset_id,
    clean_id AS resource_id
  FROM UNNEST([{{ ids.clean('resource_id') }}]) AS clean_id
))
OPTIONS (description = {{ description | literal }})
