/*
Internal: a planned attempt as it goes on record. If an input has moved, nobody knows what was read. The details of the
findings are left out, since they may quote a row.
*/
{% import 'library/types.sql' as types %}
{% import 'library/whole/types.sql' as whole %}
CREATE OR REPLACE FUNCTION `{{ library }}.ended_attempt`(
  p_attempt {{ whole.attempt }}, p_pulses {{ whole.pulses }}, p_has_moved BOOL, p_read_bytes INT64, p_refusal STRING,
  p_findings {{ types.findings }}
)
RETURNS {{ whole.attempt }}
AS (
  {{ whole.value_of(
    whole.attempt_fields, 'p_attempt', pulses='p_pulses', read_bytes='p_read_bytes', refusal='p_refusal',
    hashes=whole.value_of(
      whole.hashes_fields, 'p_attempt.hashes', inputs='IF(p_has_moved, 0, p_attempt.hashes.inputs)'
    ),
    findings='ARRAY(SELECT AS STRUCT f.code, f.level, f.dates, f.message, CAST(NULL AS STRING) AS detail'
    ~ ' FROM UNNEST(p_findings) AS f WITH OFFSET AS position ORDER BY position)'
  ) | indent(2) }}
)
OPTIONS (description = {{ description | literal }})
