/*
Internal: a list of messages with those of the fatal, or the other, findings added. It keeps the first 20.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.finding_messages`(
  p_messages ARRAY<STRING>, p_findings {{ types.findings }}, p_is_fatal BOOL
)
RETURNS ARRAY<STRING>
AS (
  ARRAY(
    SELECT message
    FROM UNNEST(
      ARRAY_CONCAT(
        p_messages,
        ARRAY(SELECT f.message FROM UNNEST(p_findings) AS f WHERE f.is_fatal = p_is_fatal ORDER BY f.partition_date)
      )
    ) AS message WITH OFFSET AS position
    WHERE position < 20
    ORDER BY position
  )
)
OPTIONS (description = {{ description | literal }})
