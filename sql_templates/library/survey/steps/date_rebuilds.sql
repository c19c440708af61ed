{% set was_kept = "(w.has_old_definition AND d.recorded_status IN ('kept', 'drained', 'held'))" %}
-- Where each date stands with changed definitions and lookups. docs/state.md describes `rebuild_status`.
SELECT
  *,
  CASE
    WHEN rebuild_status = 'kept' THEN IF(keeps_history, change_key, recorded_key)
    WHEN rebuild_status IN ('drained', 'held') THEN held_key
  END AS rebuild_key,
  `{{ library }}.rebuild_verdict`(
    STRUCT(
      has_old_definition, has_old_lookup, is_explicit,
      NOT follows_changes OR present_rows != row_count OR IFNULL(lacks_column = 'permanently', FALSE) AS is_protected,
      hold IS NOT NULL AS has_lost_input,
      rebuild_status AS status,
      IFNULL(keeps_history OR recorded_key = change_key, FALSE) AS is_as_decided
    ),
    @flow.options
  ) AS rebuild,
  -- Why a rebuild must count the values. A lookup has `shrunk` to under half; or it has lost rows, and the transform is
  -- `edited` too; or something joined has `changed`, or may have, unseen. A new lookup has taken nothing from an edit.
  -- A date that was kept after an edit may hold values that the new transform cannot give.
  CASE
    WHEN has_joined_values IS NOT TRUE THEN NULL
    WHEN has_shrunken_lookup THEN 'shrunk'
    WHEN was_kept AND @flow.options.execution_mode = 'incremental' AND @flow.options.decision IS DISTINCT FROM 'rebuild'
      THEN 'edited'
    WHEN has_smaller_lookup AND has_old_definition THEN 'edited'
    WHEN has_changed_lookup OR (has_new_lookup AND NOT has_old_definition) THEN 'changed'
    WHEN has_smaller_input OR @flow.options.decision = 'rebuild' THEN NULL
    WHEN NOT follows_changes OR (has_unread_lookup AND NOT has_old_definition) THEN 'changed'
  END AS lookup_risk
FROM (
  SELECT
    *,
    CASE
      WHEN recorded_status IN ('drained', 'held') AND recorded_key = held_key AND has_joined_values
        THEN IF(keeps_history, 'held', recorded_status)
      WHEN keeps_history AND recorded_status = 'drained' AND has_old_lookup THEN 'held'
      -- After an edit, counts could not show whether a lookup that has lost so much has taken values.
      WHEN
        has_joined_values AND has_old_definition AND has_old_lookup
        AND (recorded_status IN ('drained', 'held') OR has_shrunken_lookup)
        THEN IF(keeps_history, 'held', 'drained')
      -- A lookup may change just as the user decides something else. It is kept only if the budget holds it up.
      WHEN keeps_history AND (has_old_definition OR (has_old_lookup AND recorded_status = 'admitted')) THEN 'kept'
      WHEN recorded_status = 'kept' THEN 'kept'
      WHEN recorded_status = 'admitted' AND (has_old_definition OR has_old_lookup) THEN 'admitted'
    END AS rebuild_status
  FROM (
    SELECT
      d.*,
      w.* EXCEPT (partition_date, follows_changes, built_with, has_old_definition, has_old_lookup, change_key),
      -- Rows that were added by hand and kept would go with a rebuild.
      IFNULL(w.follows_changes, FALSE) AND NOT d.keeps_gained_rows AS follows_changes,
      -- A change that was overlooked is on record as a transform that nobody knows.
      IF(
        d.has_overlooked_change AND NOT w.has_old_definition,
        [STRUCT(0 AS dependency, 0 AS content, CAST(NULL AS INT64) AS row_count)],
        IFNULL(w.built_with, [])
      ) AS built_with,
      IFNULL(w.has_old_definition OR d.has_overlooked_change, FALSE) AS has_old_definition,
      IFNULL(w.has_old_lookup, FALSE) AS has_old_lookup,
      IFNULL(w.change_key, 0) ^ IFNULL(d.other_inputs_key, 0) AS change_key,
      IFNULL(w.lookup_key, 0) ^ IFNULL(d.versions, 0) AS held_key,
      d.present_rows > 0 AND (
        w.has_guarded_lookup OR EXISTS(SELECT 1 FROM UNNEST(@flow.sources) AS s WHERE s.source != 0 AND NOT s.may_lose)
        OR {{ was_kept }}
      ) AS has_joined_values,
      {{ was_kept }} AS was_kept,
      d.is_in_scope AND IFNULL(@flow.options.decision = 'keep_history', FALSE) AS keeps_history
    FROM date_facts AS d
    LEFT JOIN date_dependencies AS w ON d.partition_date = w.partition_date
  )
)
