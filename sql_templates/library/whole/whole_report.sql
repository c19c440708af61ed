/*
Internal: the plan of a table or view in the form in which runs are logged and returned.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.whole_report`(p_reason STRING, p_price INT64, p_findings {{ types.findings }})
RETURNS {{ types.plan }}
AS ((
  SELECT AS STRUCT
    blank.* REPLACE (
      ARRAY<DATE>[] AS dates,
      IF(p_reason IS NULL, [], [STRUCT(p_reason AS reason, '' AS days)]) AS reasons,
      p_price AS source_bytes,
      p_findings AS findings
    )
  FROM (SELECT plan.* FROM (SELECT CAST(NULL AS {{ types.plan }}) AS plan)) AS blank
))
OPTIONS (description = {{ description | literal }})
