/*
Internal: the clean form of an id, or an error that names the argument. Every id passes through here before it is put
into SQL.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.checked_id`(p_id STRING, p_argument STRING)
RETURNS STRING
AS (
  COALESCE(
    `{{ library }}.clean_resource_id`(p_id),
    ERROR(FORMAT('%s is %T, which is not an id. Write it as project.dataset.name.', p_argument, p_id))
  )
)
OPTIONS (description = {{ description | literal }})
