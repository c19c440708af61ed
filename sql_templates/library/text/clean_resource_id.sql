/*
Internal: an id as `project.dataset.name`, or NULL if it is malformed. A clean id is safe between backticks.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.clean_resource_id`(p_id STRING)
RETURNS STRING
AS (
  REGEXP_REPLACE(
    RTRIM(
      REGEXP_EXTRACT(
        REGEXP_REPLACE(TRIM(p_id), r'{{ backticks_pattern }}', r'\1'),
        r'^{{ project_pattern }}[.:]\w+\.(?:[\pL\pM\pN\p{Pc}\p{Pd}\p{Zs}]+|[\pL\pM\pN\p{Pc}\p{Pd}\p{Zs}]*_\*)$'
      ),
      '*'
    ),
    r':(\w+\.[^.]+)$',
    r'.\1'
  )
)
OPTIONS (description = {{ description | literal }})
