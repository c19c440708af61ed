{% import 'library/dependencies/dependencies.sql' as dependencies with context %}
-- One row: what a date that is built now is built with, what the lock row is to remember, and what the budget has left.
SELECT
  ARRAY_AGG(STRUCT(dependency, IF(is_touched, 0, IFNULL(content, 0)) AS content, row_count) ORDER BY dependency)
    AS built_with,
  IFNULL(
    ARRAY_AGG(
      IF(
        compared_at IS NULL,
        NULL,
        STRUCT(
          dependency, version, content, row_count,
          IF(most_rows > row_count AND @flow.options.decision IS NULL, most_rows, row_count) AS most_rows,
          names, compared_at
        )
      )
      IGNORE NULLS ORDER BY dependency
    ),
    []
  ) AS contents,
  IFNULL(ARRAY_AGG(IF(is_touched, dependency, NULL) IGNORE NULLS), []) AS touched,
  IFNULL(ARRAY_AGG(IF(is_versioned OR is_fresh OR is_touched, NULL, dependency) IGNORE NULLS), []) AS unversioned,
  STRING_AGG(IF(is_touched, id, NULL), ', ' ORDER BY id) AS touched_ids,
  STRING_AGG(
    IF(kind != 'lookup' AND {{ dependencies.is_edited('id', 'code_hash', '@flow.options') }}, id, NULL),
    ', ' ORDER BY id
  ) AS edited_ids,
  LOGICAL_OR(is_fresh) AS has_compared,
  SUM(compared_bytes) AS compared_bytes,
  SUM(IF(kind = 'lookup', size_bytes, 0)) AS lookup_bytes,
  (
    SELECT STRING_AGG(DISTINCT name, ', ' ORDER BY name LIMIT 10)
    FROM dependencies AS d, UNNEST(d.names) AS name
    WHERE ARRAY_LENGTH(@flow.options.definitions.names) > 0 AND name NOT IN UNNEST(@flow.options.definitions.names)
  ) AS unlisted_names,
  ARRAY(
    SELECT AS STRUCT s.spent_at, s.bytes
    FROM state, UNNEST(state.spending) AS s
    WHERE s.spent_at > TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 24 HOUR)
  ) AS spending
FROM dependencies
