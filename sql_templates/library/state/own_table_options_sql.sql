/*
Internal: the options of a table that bqtools keeps. BigQuery skips a NULL expiry in CREATE, so only a far one overrides
the dataset's default.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.own_table_options_sql`(p_description STRING)
RETURNS STRING
AS (
  FORMAT(
    "OPTIONS (description = %T, labels = [('bqtools_format', '1')], expiration_timestamp = TIMESTAMP '9999-01-01')",
    p_description
  )
)
OPTIONS (description = {{ description | literal }})
