/*
Internal: whether a wildcard over a source might give some shard of a window otherwise than it is. It bills nothing:
free metadata comes first, then a probe that reads no rows. A prefix that is only a lookup's may have no shards.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
{% import 'library/wildcards/matches.sql' as matches with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.doubt_wildcards`(
  p_flow {{ types.flow }}, p_source_id STRING, p_is_source BOOL, p_first_date DATE, p_last_date DATE,
  OUT p_is_doubtful BOOL
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_probe_sql STRING;

  EXECUTE IMMEDIATE CONCAT(
    {{ matches.matched_tables('p_source_id') | indent(4) }},
    r"""
{% include 'library/wildcards/steps/doubt.sql' %}"""
  )
  INTO v_probe_sql
  USING
    p_first_date AS first_date, p_last_date AS last_date, p_flow.options.export_types AS export_types,
    p_source_id AS source_id, p_is_source AS is_source, {{ ids.dataset('p_source_id') }} AS dataset_id,
    {{ matches.project('p_flow.transform_id') }} AS project, p_flow.dependencies[OFFSET(0)].names AS names;

  SET p_is_doubtful = FALSE;
  IF v_probe_sql IS NOT NULL THEN
    BEGIN
      EXECUTE IMMEDIATE v_probe_sql INTO p_is_doubtful;
    EXCEPTION WHEN ERROR THEN
      -- A wildcard that cannot be read at all is the very thing to look into.
      SET p_is_doubtful = TRUE;
    END;
  END IF;
END
