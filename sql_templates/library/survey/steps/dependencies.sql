-- What each dependency holds: as this run has read it, or else as the lock row remembers it. One `is_touched` if that
-- memory may be out of date. Without a version it is so once a day, and whenever the caller decides something.
SELECT
  d.dependency, d.id, d.kind, d.is_versioned, d.size_bytes, d.modified_at,
  COALESCE(d.content ^ d.version, fresh.content, known.content) AS content,
  COALESCE(d.content, fresh.content, known.content) AS code_hash,
  IFNULL(fresh.row_count, known.row_count) AS row_count,
  known.most_rows,
  COALESCE(IF(d.content IS NULL, NULL, d.names), fresh.names, known.names) AS names,
  IF(fresh.dependency IS NULL, known.version, d.version) AS version,
  IF(fresh.dependency IS NULL, known.compared_at, CURRENT_TIMESTAMP()) AS compared_at,
  fresh.dependency IS NOT NULL AS is_fresh,
  IFNULL(fresh.bytes, 0) AS compared_bytes,
  fresh.previous,
  fresh.changed_dates,
  d.kind IN ('lookup', 'view') AND fresh.dependency IS NULL AND IFNULL(
    known.version != d.version OR (
      NOT d.is_versioned AND (
        DATE(known.compared_at, @flow.options.time_zone) < CURRENT_DATE(@flow.options.time_zone)
        OR @flow.options.decision IS NOT NULL
      )
    ),
    TRUE
  ) AS is_touched,
  IF(
    d.kind = 'lookup',
    d.id IN (SELECT l.id FROM UNNEST(@flow.options.lookups) AS l WHERE l.on_change = 'rebuild'),
    IFNULL(@flow.options.on_transform_change = 'rebuild', FALSE)
  ) AS is_explicit,
  d.id IN UNNEST(@flow.options.allow_history_loss) OR '*' IN UNNEST(@flow.options.allow_history_loss) AS may_lose
FROM (SELECT named.* FROM UNNEST(@flow.dependencies) AS named) AS d
LEFT JOIN (SELECT c.* FROM UNNEST(@observation.comparisons) AS c) AS fresh ON d.dependency = fresh.dependency
LEFT JOIN (
  SELECT c.*
  FROM state, UNNEST(state.contents) AS c
  QUALIFY ROW_NUMBER() OVER (PARTITION BY c.dependency ORDER BY c.compared_at DESC) = 1
) AS known ON d.dependency = known.dependency
