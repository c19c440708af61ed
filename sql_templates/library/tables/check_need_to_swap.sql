/*
Internal: whether a `full` run of some dates must replace a table to give it the transform's columns. It need not if
they only lack what has values on the other dates, since a new table would keep that too. Then the layout is made to
fit.
*/
{% import 'library/tables/types.sql' as table_types %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.check_need_to_swap`(
  p_table_id STRING, p_existing {{ types.layout }}, p_dates ARRAY<DATE>, INOUT p_layout {{ types.layout }},
  OUT p_needs_swap BOOL
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_changes {{ types.changes }} DEFAULT [];
  DECLARE v_storage {{ table_types.storage }};
  DECLARE v_fields {{ table_types.fields }};
  DECLARE v_probes {{ table_types.probes }};
  DECLARE v_found {{ table_types.found }};

  SET p_needs_swap = (
    LOWER(p_layout.date_column) IS DISTINCT FROM LOWER(p_existing.date_column)
    OR LOWER(ARRAY_TO_STRING(p_layout.clustering, ',')) != LOWER(ARRAY_TO_STRING(p_existing.clustering, ','))
  );
  IF NOT p_needs_swap AND TO_JSON_STRING(p_existing.columns) != TO_JSON_STRING(p_layout.columns) THEN
    SET v_changes = `{{ library }}.field_changes`(p_existing.columns, p_layout.columns);
  END IF;
  IF ARRAY_LENGTH(v_changes) = 0 THEN
    RETURN;
  END IF;

  SET p_needs_swap = TRUE;
  IF EXISTS (SELECT 1 FROM UNNEST(v_changes) AS c WHERE c.kind IN ('added', 'cast', 'replaced') OR c.is_moved) THEN
    RETURN;
  END IF;
  -- What the transform lacks becomes NULL, which only a new table is sure to allow.
  CALL `{{ library }}.describe_storage`(p_table_id, v_storage);
  IF v_storage.has_not_null THEN
    RETURN;
  END IF;

  SET v_fields = `{{ library }}.flat_fields`(p_existing.columns);
  SET v_probes = `{{ library }}.dropped_value_probes`(v_fields, v_changes);
  CALL `{{ library }}.find_rows`(
    p_table_id, p_existing.date_column, p_existing.date_type,
    `{{ library }}.other_dates_filter_sql`(p_existing.date_column, p_existing.date_type, p_dates), v_probes, v_found
  );
  SET p_needs_swap = ARRAY_LENGTH(v_found.names) < ARRAY_LENGTH(v_probes);
  IF NOT p_needs_swap THEN
    CALL `{{ library }}.match_columns`(p_existing.columns, p_layout);
  END IF;
END
