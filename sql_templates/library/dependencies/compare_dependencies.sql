/*
Internal: reads the lookups and views that a plan found touched, and gives what they hold now.

A large lookup is read only by a real run, and unasked only while `max_rebuild_gb` has room for it. The same goes for
the search of the destination for changed keys. One that is larger than the whole budget counts as changed whenever it
is touched. A dry run reads no lookup that lacks a version, since nothing says how large that is.

After an edit that no deploy has seen, the transform may read other columns of a lookup, or join it otherwise.

The dates with changed keys must fit a variable. Once their lists are long, most dates are due anyway, and a further
lookup that has changed makes all due.
*/
{% import 'library/types.sql' as types %}
{% import 'library/dependencies/dependencies.sql' as dependencies with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.compare_dependencies`(
  p_flow {{ types.flow }}, p_destination {{ types.destination }}, p_touched ARRAY<INT64>,
  p_facts {{ types.flow_facts }}, OUT p_comparisons ARRAY<{{ types.comparison }}>
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_budget FLOAT64 DEFAULT p_flow.options.max_rebuild_gb * 1e9;
  DECLARE v_room FLOAT64 DEFAULT CASE
    WHEN p_flow.options.dry_run THEN 0
    WHEN p_flow.options.execution_mode != 'incremental' OR p_flow.options.decision IS NOT NULL THEN 1e30
    ELSE v_budget - (SELECT IFNULL(SUM(s.bytes), 0) FROM UNNEST(p_facts.spending) AS s)
  END;
  DECLARE v_is_edited BOOL DEFAULT EXISTS(
    SELECT 1
    FROM UNNEST(p_flow.dependencies) AS d
    LEFT JOIN UNNEST(p_facts.contents) AS known ON d.dependency = known.dependency
    WHERE
      d.kind != 'lookup' AND d.dependency NOT IN UNNEST(p_touched)
      AND {{ dependencies.is_edited('d.id', 'IFNULL(d.content, known.content)', 'p_flow.options') }}
  );
  DECLARE v_bytes INT64;
  DECLARE v_uses_key BOOL;
  DECLARE v_comparison {{ types.comparison }};

  SET p_comparisons = [];
  FOR v_touched IN (
    SELECT d AS item, l AS options, known.content AS previous
    FROM UNNEST(p_flow.dependencies) AS d
    LEFT JOIN UNNEST(p_flow.options.lookups) AS l ON d.id = l.id
    LEFT JOIN UNNEST(p_facts.contents) AS known ON d.dependency = known.dependency
    WHERE d.dependency IN UNNEST(p_touched)
    ORDER BY d.kind = 'lookup', d.size_bytes
  )
  DO
    -- A key is taken to have 32 bytes.
    SET v_bytes = v_touched.item.size_bytes + 32 * IFNULL(p_destination.row_count, 0);
    SET v_uses_key = ARRAY_LENGTH(v_touched.options.key) > 0 AND NOT v_is_edited
      AND v_bytes <= GREATEST(v_budget, {{ types.small_bytes }});
    SET v_bytes = IF(v_uses_key, v_bytes, v_touched.item.size_bytes);
    SET v_bytes = IF(v_bytes > {{ types.small_bytes }}, v_bytes, 0);

    IF v_touched.item.kind = 'view' THEN
      CALL `{{ library }}.compare_view`(v_touched.item, v_comparison);
      SET v_is_edited = v_is_edited
        OR {{ dependencies.is_edited('v_touched.item.id', 'v_comparison.content', 'p_flow.options') }};
    ELSEIF v_bytes > v_budget THEN
      SET v_comparison = `{{ library }}.by_version`(v_touched.item);
    ELSEIF v_bytes > GREATEST(v_room, 0) OR (p_flow.options.dry_run AND NOT v_touched.item.is_versioned) THEN
      CONTINUE;
    ELSE
      CALL `{{ library }}.compare_lookup`(
        p_flow, v_touched.item, IF(v_uses_key, v_touched.options.key, []),
        IF(v_is_edited, [], v_touched.options.columns), v_touched.previous, v_bytes, v_comparison
      );
    END IF;
    IF LENGTH(TO_JSON_STRING(p_comparisons)) + LENGTH(v_comparison.changed_dates) > 100000 THEN
      SET v_comparison = STRUCT(
        v_comparison.dependency, v_comparison.content, v_comparison.row_count, v_comparison.names, v_comparison.bytes,
        CAST(NULL AS INT64) AS previous, CAST(NULL AS STRING) AS changed_dates
      );
    END IF;
    SET v_room = v_room - v_comparison.bytes;
    SET p_comparisons = ARRAY_CONCAT(p_comparisons, [v_comparison]);
  END FOR;
END
