/*
Internal: a list of ids, each clean and each once, or an error that calls the bad one `p_what`.
*/
{% import 'library/ids.sql' as ids %}
CREATE OR REPLACE FUNCTION `{{ library }}.checked_ids`(p_ids ARRAY<STRING>, p_what STRING)
RETURNS ARRAY<STRING>
AS (
  ARRAY(
    SELECT DISTINCT {{ ids.checked('item', "' || p_what || '") | indent(4) }} AS id
    FROM UNNEST(p_ids) AS item
    ORDER BY id
  )
)
OPTIONS (description = {{ description | literal }})
