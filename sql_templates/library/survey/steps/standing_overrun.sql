{% import 'library/batches/overruns.sql' as overruns %}
-- One row: the message of the overrun that keeps this run from building, or NULL. An overrun stands until the
-- definition changes, or a run whose `max_overrun` allows it has built a date.
SELECT
  IF(
    o.overrun.times > @flow.options.max_overrun AND IFNULL(f.last_built_at <= o.overrun.stopped_at, TRUE)
    AND o.overrun.definition = {{ overruns.definition('@flow', 'w.built_with') | indent(4) }},
    o.overrun.message,
    NULL
  ) AS overrun_message
FROM (
  SELECT ARRAY_AGG(s.overrun IGNORE NULLS ORDER BY s.overrun.stopped_at DESC)[SAFE_OFFSET(0)] AS overrun FROM state AS s
) AS o
CROSS JOIN flow_facts AS f
CROSS JOIN dependency_facts AS w
