-- How the dependencies of each built date differ from today's, and `built_with` as it should now stand.
--
-- Only a date that a run built under these rules `follows_changes`. Any other counts as built with whatever is found
-- first, unless its revision says otherwise. `change_key` is a hash of all that differs, `lookup_key` of its lookups.
SELECT
  partition_date,
  LOGICAL_AND(follows_changes) AS follows_changes,
  ARRAY_AGG(
    IF(as_built IS NULL, NULL, STRUCT(dependency, as_built AS content, IF(differs, was_rows, row_count) AS row_count))
    IGNORE NULLS ORDER BY dependency
  ) AS built_with,
  LOGICAL_OR(as_built IS DISTINCT FROM was_content) AS has_dependency_news,
  LOGICAL_OR(differs AND kind != 'lookup') AS has_old_definition,
  LOGICAL_OR(differs AND kind = 'lookup') AS has_old_lookup,
  LOGICAL_OR(differs AND is_explicit) AS is_explicit,
  BIT_XOR(IF(differs, FARM_FINGERPRINT(FORMAT('%d %d', dependency, content)), 0)) AS change_key,
  BIT_XOR(IF(differs AND kind = 'lookup', FARM_FINGERPRINT(FORMAT('%d %d', dependency, content)), 0)) AS lookup_key,
  -- For the lookups whose losses matter.
  LOGICAL_OR(is_guarded) AS has_guarded_lookup,
  LOGICAL_OR(is_guarded AND differs AND was_rows IS NOT NULL) AS has_changed_lookup,
  LOGICAL_OR(is_guarded AND differs AND was_rows IS NULL) AS has_new_lookup,
  LOGICAL_OR(is_smaller) AS has_smaller_lookup,
  LOGICAL_OR(is_smaller AND 2 * row_count < GREATEST(was_rows, IFNULL(most_rows, 0))) AS has_shrunken_lookup,
  LOGICAL_OR(is_guarded AND is_touched) AS has_unread_lookup
FROM (
  SELECT
    *,
    IFNULL(as_built != content, FALSE) AS differs,
    kind = 'lookup' AND NOT may_lose AS is_guarded,
    kind = 'lookup' AND NOT may_lose AND IFNULL(as_built != content AND row_count < was_rows, FALSE) AS is_smaller
  FROM (
    SELECT
      d.partition_date,
      d.follows_changes,
      now.*,
      was.content AS was_content,
      was.row_count AS was_rows,
      CASE
        -- The date holds none of the keys that have changed.
        WHEN was.content = now.previous AND hit.partition_date IS NULL THEN now.content
        WHEN was.content IS NOT NULL OR now.is_touched OR now.content IS NULL THEN was.content
        WHEN now.kind = 'transform' THEN IF(d.revision != @flow.revision, 0, now.content)
        WHEN NOT d.follows_changes OR (now.is_versioned AND now.modified_at <= d.built_at) THEN now.content
        ELSE 0
      END AS as_built
    FROM (
      SELECT
        partition_date, built_at, IF(is_adopted, NULL, revision) AS revision,
        IFNULL(follows_changes AND NOT is_adopted AND ARRAY_LENGTH(inputs) = 0, FALSE) AS follows_changes
      FROM known_dates
      WHERE built_at IS NOT NULL OR is_adopted
    ) AS d
    CROSS JOIN (
      SELECT
        dependency, kind, content, row_count, most_rows, previous, is_touched, is_versioned, modified_at, is_explicit,
        may_lose, FALSE AS is_source
      FROM dependencies
      UNION ALL
      -- A lookup that has become a source may have changed on the way. That counts until each date is rebuilt.
      SELECT
        FARM_FINGERPRINT(CONCAT('lookup ', s.id)) AS dependency, 'lookup' AS kind, 1 AS content, s.row_count,
        NULL AS most_rows, NULL AS previous, FALSE AS is_touched, FALSE AS is_versioned, NULL AS modified_at,
        FALSE AS is_explicit, s.may_lose, TRUE AS is_source
      FROM UNNEST(@flow.sources) AS s
      WHERE s.source != 0 AND s.id NOT IN (SELECT l.id FROM UNNEST(@flow.options.lookups) AS l)
    ) AS now
    LEFT JOIN (
      SELECT partition_date, w.*
      FROM known_dates, UNNEST(built_with) AS w
      WHERE NOT is_adopted AND ARRAY_LENGTH(inputs) = 0
    ) AS was ON d.partition_date = was.partition_date AND now.dependency = was.dependency
    LEFT JOIN (
      SELECT dependency, DATE_FROM_UNIX_DATE(CAST(day_number AS INT64)) AS partition_date
      FROM dependencies, UNNEST(SPLIT(NULLIF(changed_dates, ''), ' ')) AS day_number
    ) AS hit ON d.partition_date = hit.partition_date AND now.dependency = hit.dependency
    WHERE NOT now.is_source OR was.content IS NOT NULL
  )
)
GROUP BY partition_date
