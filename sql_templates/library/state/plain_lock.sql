/*
Internal: a lock for work that does not rest on an earlier look at the state.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.plain_lock`(p_destination_id STRING, p_run_id STRING, p_waits BOOL)
RETURNS {{ types.lock }}
AS (
  STRUCT(
    {{ ids.own_table('p_destination_id', 'state') }} AS state_id, p_run_id AS run_id,
    CAST(NULL AS STRING) AS seen_writer,
    p_waits AS waits, FALSE AS sets_lower_bound, CAST(NULL AS DATE) AS lower_bound
  )
)
OPTIONS (description = {{ description | literal }})
