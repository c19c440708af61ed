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
      SELECT AS STRUCT
        {{ ids.checked("COALESCE(JSON_VALUE(item), JSON_VALUE(item, '$.function'))", 'An assertion') }} AS function_id,
        IFNULL(LOWER(JSON_VALUE(item, '$.on_failure')), 'fail') = 'fail' AS is_fatal
      FROM UNNEST(JSON_QUERY_ARRAY(p_options, '$.assertions')) AS item WITH OFFSET AS position
      ORDER BY position
    )
{%- elif rule.key == 'additional_sources' %}
    ARRAY(
      SELECT DISTINCT {{ ids.checked('item', 'An additional source') }}
      FROM UNNEST(JSON_VALUE_ARRAY(p_options, '$.additional_sources')) AS item
    )
{%- elif rule.key == 'allow_history_loss' %}
    IF(
      {{ text }} = 'true',
      ['*'],
      ARRAY(
        SELECT {{ ids.checked('item', 'A source in allow_history_loss') }}
        FROM UNNEST(JSON_VALUE_ARRAY(p_options, '$.allow_history_loss')) AS item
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
    `{{ library }}.option_date`({{ text }})
{%- elif rule.format == 'enum' %}
    IFNULL(LOWER({{ text }}), {{ rule.default | literal }})
{%- else %}
    IFNULL(CAST({{ text }} AS {{ rule.sql_type }}), {{ rule.default | literal }})
{%- endif %} AS {{ rule.key }}{{ '' if loop.last else ',' }}
{% endfor %}
  )
)
OPTIONS (description = {{ description | literal }})
