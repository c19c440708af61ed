{# How an observation packs a shard or partition: whole numbers, each with a fixed count of hex digits. They come to 42
   bytes, so that the most inputs that a flow can have take 630,000 of a variable's 1,048,576, whatever they hold. #}
{% set digits = {
  'position': 2, 'day_number': 6, 'days': 3, 'kind': 1, 'is_negative': 1, 'version': 16, 'row_count': 11,
  'hours': 6, 'size_bytes': 13, 'modified_at': 11, 'says': 1, 'whole_since': 12, 'lacks_column': 1
} %}
{% set width = digits.values() | sum %}

{# The hex digits of one input, from an expression for each field. #}
{% macro packed() -%}
FORMAT(
  '{% for count in digits.values() %}%0{{ count }}x{% endfor %}',
{% for name in digits %}
  {{ kwargs[name] }}{{ '' if loop.last else ',' }}
{% endfor %}
)
{%- endmacro %}

{# A query for the fields of each input in the packed bytes. #}
{% macro unpacked(inputs) -%}
SELECT
{% for name, count in digits.items() %}
{% set start = (digits.values() | list)[:loop.index0] | sum + 1 %}
  CAST(CONCAT('0x', SUBSTR(line, {{ start }}, {{ count }})) AS INT64) AS {{ name }}{{ '' if loop.last else ',' }}
{% endfor %}
FROM UNNEST(REGEXP_EXTRACT_ALL(TO_HEX({{ inputs }}), r'[0-9a-f]{{ '{%d}' % width }}')) AS line
{%- endmacro %}

{# The place of a text in a list, from 1, or 0 if it is not there; and the text at such a place. #}
{% macro place(text, names) -%}
CASE {{ text }}{% for name in names %} WHEN '{{ name }}' THEN {{ loop.index }}{% endfor %} ELSE 0 END
{%- endmacro %}

{% macro text(place, names) -%}
CASE {{ place }}{% for name in names %} WHEN {{ loop.index }} THEN '{{ name }}'{% endfor %} END
{%- endmacro %}

{% set sayings = ['built', 'edited', 'streaming'] %}
{% set lacks = ['temporarily', 'permanently'] %}
