/*
Internal: the id of a table that bqtools keeps beside another, `bqtools_<role>_<name>`.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.own_table_id`(p_table_id STRING, p_role STRING)
RETURNS STRING
AS (CONCAT(`{{ library }}.dataset_of`(p_table_id), '.bqtools_', p_role, '_', `{{ library }}.name_of`(p_table_id)))
OPTIONS (description = {{ description | literal }})
