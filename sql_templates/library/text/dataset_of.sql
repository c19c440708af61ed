/*
Internal: `project.dataset` of a clean id.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.dataset_of`(p_id STRING)
RETURNS STRING
AS (REGEXP_EXTRACT(p_id, r'^(.*)\.[^.]*$'))
OPTIONS (description = {{ description | literal }})
