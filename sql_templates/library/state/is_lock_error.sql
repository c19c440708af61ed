/*
Internal: whether an error means that another run holds the lock. If BigQuery rewords its message, such a run fails
instead of being skipped, and still changes nothing.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.is_lock_error`(p_message STRING)
RETURNS BOOL
AS (REGEXP_CONTAINS(p_message, r'aborted due to concurrent update|Could not serialize access|holds the bqtools lock'))
OPTIONS (description = {{ description | literal }})
