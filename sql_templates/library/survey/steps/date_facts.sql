{% import 'library/rules/dates.sql' as dates %}
-- All that is known of each date of the calendar, the state or the table.
SELECT
  *,
  CASE
    WHEN NOT has_loss OR (present_rows = 0 AND IFNULL(row_count, 0) = 0) THEN NULL
    WHEN NOT has_binding_loss THEN 'lifted'
    WHEN has_binding_doubt OR has_missed_change THEN 'in_doubt'
    ELSE 'held'
  END AS hold,
  CASE
    WHEN failure IS NULL THEN NULL
    WHEN failure_key IS NULL THEN 'error'
    WHEN failure_key = {{ dates.failure_key(
      'partition_date', 'versions', '@inspection.definitions', 'current_dependencies', '@flow.options'
    ) }}
      THEN 'same'
    ELSE 'other'
  END AS failure_kind
FROM (
  SELECT
    partition_date,
    i.* EXCEPT (partition_date, has_loss),
    IFNULL(i.has_loss, FALSE) AS has_loss,
    IFNULL(d.present_rows, 0) AS present_rows,
    IFNULL(d.is_adopted, FALSE) AS is_adopted,
    IFNULL(d.accepts_doubt, FALSE) AS accepts_doubt,
    {{ dates.is_in_scope('partition_date', '@flow.options') }} AS is_in_scope,
    -- The record, as adoption and a decision leave it.
    IF(
      d.is_adopted OR (d.accepts_doubt AND d.present_rows > d.row_count), d.present_rows, d.row_count
    ) AS row_count,
    IF(d.is_adopted, d.written_at, d.built_at) AS built_at,
    IF(d.is_adopted, NULL, d.revision) AS revision,
    IF(d.is_adopted, NULL, d.failure) AS failure,
    d.failure_key,
    IF(d.is_adopted, NULL, d.rebuild_status) AS recorded_status,
    d.rebuild_key AS recorded_key,
    d.lacking_columns AS recorded_lacking_columns,
    IFNULL(d.is_filling, FALSE) AS was_filling,
    IFNULL(d.accepts_doubt AND d.present_rows > d.row_count, FALSE) AS keeps_gained_rows,
    today.built_with AS current_dependencies,
    -- Outputs send a date again when this moves. They never take a vanished partition as an empty date.
    IF(
      d.present_rows > 0 AND (d.present_rows != d.last_found_rows OR d.is_in_other_table),
      CURRENT_TIMESTAMP(),
      d.recorded_at
    ) AS recorded_at,
    CASE
      WHEN d.is_adopted THEN IF(i.is_changed, 'stale', NULL)
      WHEN d.is_in_other_table AND d.row_count > 0 AND NOT IFNULL(i.has_binding_loss, FALSE) THEN 'missing'
      WHEN d.is_stale THEN IFNULL(d.stale_reason, 'stale')
    END AS stale_reason,
    IFNULL(
      i.has_loss AND NOT d.accepts_doubt AND (
        (d.has_missed_change AND NOT d.was_restored) OR i.has_unseen_change OR i.is_streaming OR d.was_emptied
        OR (i.has_binding_loss AND d.present_rows > 0 AND (d.is_stale OR d.failure IS NOT NULL))
      ),
      FALSE
    ) AS has_missed_change,
    d.has_missed_change AS had_missed_change,
    IFNULL(
      d.is_adopted OR d.is_in_other_table OR d.is_moved OR d.is_reordered OR d.is_widened OR d.is_migrating
      OR i.has_newly_watched_input OR ARRAY_LENGTH(d.inputs) > 0 OR d.present_rows != d.last_found_rows
      OR (d.accepts_doubt AND d.present_rows > d.row_count),
      FALSE
    ) AS record_is_outdated
  FROM calendar
  FULL JOIN known_dates AS d USING (partition_date)
  LEFT JOIN date_inputs AS i USING (partition_date)
  CROSS JOIN dependency_facts AS today
)
