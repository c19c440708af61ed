{# When the first file of a group of records landed. One that was only found in the raw table counts as ancient. #}
{% macro first(record) -%}
MIN(IF(
  {{ record }}.object_name IS NOT NULL AND {{ record }}.landing_id IS NULL,
  TIMESTAMP_MILLIS(0),
  {{ record }}.recorded_at
))
{%- endmacro %}
