/*
Internal: checked `execution_options` as a struct, with the defaults filled in and the ids cleaned.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.typed_options`(p_options JSON)
RETURNS {{ types.options }}
AS (
  STRUCT(
{% for rule in option_rules('execution_options') %}
{% set text = "JSON_VALUE(p_options, '$." ~ rule.key ~ "')" %}
{% if rule.key == 'assertions' %}
    ARRAY(
      SELECT AS STRUCT function_id, ARRAY_AGG(is_fatal ORDER BY position)[OFFSET(0)] AS is_fatal
      FROM (
        SELECT
          position,
          {{ ids.checked("COALESCE(JSON_VALUE(item), JSON_VALUE(item, '$.function'))", 'An assertion') }}
            AS function_id,
          IFNULL(LOWER(JSON_VALUE(item, '$.on_failure')), 'fail') = 'fail' AS is_fatal
        FROM UNNEST(JSON_QUERY_ARRAY(p_options, '$.assertions')) AS item WITH OFFSET AS position
      )
      GROUP BY function_id
      ORDER BY MIN(position)
    )
{%- elif rule.key == 'lookups' %}
    `{{ library }}.typed_lookups`(JSON_QUERY_ARRAY(p_options, '$.lookups'))
{%- elif rule.key == 'definitions' %}
    STRUCT(
{% for part in ('views', 'functions') %}
      `{{ library }}.checked_ids`(JSON_VALUE_ARRAY(p_options, '$.definitions.{{ part }}'), 'A definition')
        AS {{ part }},
{% endfor %}
      IFNULL(JSON_VALUE_ARRAY(p_options, '$.definitions.names'), []) AS names,
      JSON_QUERY(p_options, '$.definitions.hashes') AS hashes
    )
{%- elif rule.key == 'wider_windows' %}
    ARRAY(
      SELECT AS STRUCT
        {{ ids.checked("JSON_VALUE(item, '$.table')", 'The table of a wider window') }} AS id,
{% for side in ('lookback_days', 'lookahead_days') %}
        MAX(IFNULL(CAST(JSON_VALUE(item, '$.{{ side }}') AS INT64), 0)) AS {{ side }}{{ '' if loop.last else ',' }}
{% endfor %}
      FROM UNNEST(JSON_QUERY_ARRAY(p_options, '$.wider_windows')) AS item
      GROUP BY id
      ORDER BY id
    )
{%- elif rule.key == 'batch_days' %}
    IF(
      CAST(JSON_VALUE(p_options, '$.previous_days') AS INT64) > 0,
      1,
      IFNULL(CAST({{ text }} AS INT64), {{ rule.default }})
    )
{%- elif rule.key == 'caveats' %}
    IFNULL(JSON_VALUE_ARRAY(p_options, '$.caveats'), [])
{%- elif rule.key == 'on_transform_change' %}
    LOWER({{ text }})
{%- elif rule.key == 'additional_sources' %}
    `{{ library }}.checked_ids`(JSON_VALUE_ARRAY(p_options, '$.additional_sources'), 'An additional source')
{%- elif rule.key == 'allow_history_loss' %}
    IF(
      {{ text }} = 'true',
      ['*'],
      `{{ library }}.checked_ids`(
        JSON_VALUE_ARRAY(p_options, '$.allow_history_loss'), 'A source in allow_history_loss'
      )
    )
{%- elif rule.key == 'export_types' %}
    ARRAY(
      SELECT LOWER(item)
      FROM UNNEST(IFNULL(JSON_VALUE_ARRAY(p_options, '$.export_types'), {{ rule.default | literal }})) AS item
    )
{%- elif rule.sql_type == 'JSON' %}
    JSON_QUERY(p_options, '$.{{ rule.key }}')
{%- elif rule.sql_type == 'DATE' %}
    `{{ library }}.option_date_in`({{ text }}, IFNULL(JSON_VALUE(p_options, '$.time_zone'), 'UTC'))
{%- elif rule.format == 'enum' %}
    IFNULL(LOWER({{ text }}), {{ rule.default | literal }})
{%- else %}
    IFNULL(CAST({{ text }} AS {{ rule.sql_type }}), {{ rule.default | literal }})
{%- endif %} AS {{ rule.key }}{{ '' if loop.last else ',' }}
{% endfor %}
  )
)
OPTIONS (description = {{ description | literal }})
