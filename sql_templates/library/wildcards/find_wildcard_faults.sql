/*
Internal: which wildcards over a source would misread a field that the SQL uses, in a shard of the window or in a latest
one, and how to read their tables rightly. It bills two INFORMATION_SCHEMA views.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/wildcards/matches.sql' as matches with context %}
{% import 'library/wildcards/types.sql' as wildcard_types %}
{% set steps = 'described used_fields misreadings members objections readers objected unmatched' %}
CREATE OR REPLACE PROCEDURE `{{ library }}.find_wildcard_faults`(
  p_source_id STRING, p_export_types ARRAY<STRING>, p_first_date DATE, p_last_date DATE,
  p_usage {{ wildcard_types.usage }}, OUT p_faults {{ wildcard_types.faults }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_dataset_id STRING DEFAULT {{ ids.dataset('p_source_id') }};
  DECLARE v_prefix STRING DEFAULT {{ ids.name('p_source_id') }};

  EXECUTE IMMEDIATE CONCAT(
    {{ matches.matched_tables('p_source_id') | indent(4) }},
    FORMAT(
      ''',
      listed_columns AS (SELECT * FROM `%s`.INFORMATION_SCHEMA.COLUMNS WHERE STARTS_WITH(table_name, %T)),
      listed_fields AS (SELECT * FROM `%s`.INFORMATION_SCHEMA.COLUMN_FIELD_PATHS WHERE STARTS_WITH(table_name, %T)),
      ''',
      v_dataset_id, v_prefix, v_dataset_id, v_prefix
    ),
    r"""
{% for step in steps.split() %}
{{ step }} AS (
{% include 'library/wildcards/steps/' ~ step ~ '.sql' +%}
){{ '' if loop.last else ',' }}
{% endfor %}
{% include 'library/wildcards/steps/faults.sql' %}"""
  )
  INTO p_faults
  USING
    p_first_date AS first_date, p_last_date AS last_date, p_export_types AS export_types, v_dataset_id AS dataset_id,
    v_prefix AS prefix, p_usage.wildcards AS wildcards, p_usage.used_pattern AS used_pattern;
END
