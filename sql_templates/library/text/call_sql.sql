/*
Internal: a call of a date-bounded table function. The dates are literals, which BigQuery can always prune on.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.call_sql`(p_function_id STRING, p_start DATE, p_end DATE)
RETURNS STRING
AS (FORMAT('`%s`(%T, %T)', p_function_id, p_start, p_end))
OPTIONS (description = {{ description | literal }})
