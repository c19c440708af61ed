{% import 'library/rules/dates.sql' as dates %}
{% import 'library/report/messages.sql' as messages %}
{% import 'library/text/day_lists.sql' as day_lists %}
-- The dates of the calendar, the table and the plan, with what a run would do or say of each. The days up to today that
-- look back to a source date are among them, since the transform may give them rows. A date that neither the table nor
-- a source has `is_padding`.
SELECT
  partition_date,
  IFNULL(p.size_bytes, 0) AS table_bytes,
  p.row_count IS NULL AND partition_date IN (SELECT s.source_date FROM source_days AS s) AS is_lacking,
  p.row_count IS NULL AND partition_date NOT IN (SELECT s.source_date FROM source_days AS s) AS is_padding,
  COALESCE(
    due.reason, found.code, (SELECT MIN(f.code) FROM UNNEST(@plan.findings) AS f WHERE f.code = 'uncompared')
  ) AS reason,
  due.reason IS NOT NULL OR IFNULL(found.is_waiting, FALSE) AS is_due,
  CASE
    WHEN found.is_held THEN 'held'
    WHEN found.is_unwanted THEN 'unwanted'
    -- The transform may well raise for these.
    WHEN due.reason = 'retry' THEN 'failing'
    ELSE 'open'
  END AS standing
FROM (
  SELECT partition_date FROM calendar
  UNION DISTINCT
  SELECT partition_date
  FROM `{{ library }}.source_windows`(@observation, @flow.options)
  WHERE partition_date <= CURRENT_DATE(@flow.options.time_zone)
)
FULL JOIN (SELECT * FROM partitions WHERE partition_date IS NOT NULL) AS p USING (partition_date)
FULL JOIN (
  SELECT partition_date, MIN(r.reason) AS reason
  FROM UNNEST(@plan.reasons) AS r, UNNEST({{ day_lists.unpacked('r.days') }}) AS partition_date
  GROUP BY partition_date
) AS due USING (partition_date)
LEFT JOIN (
  SELECT
    partition_date,
    MIN(f.code) AS code,
    LOGICAL_OR(f.code IN UNNEST({{ messages.held_codes | literal | replace('"', "'") }})) AS is_held,
    LOGICAL_OR(f.code IN ('expired', 'below_bound')) AS is_unwanted,
    LOGICAL_OR(f.code IN ('pending', 'failing', 'awaits_upstream', 'awaits_previous')) AS is_waiting
  FROM UNNEST(@plan.findings) AS f, UNNEST(f.dates) AS partition_date
  GROUP BY partition_date
) AS found USING (partition_date)
WHERE
  {{ dates.is_in_scope('partition_date', '@flow.options') | indent(2) }}
  AND NOT IFNULL(partition_date < @plan.facts.lower_bound AND p.row_count IS NULL AND due.reason IS NULL, FALSE)
