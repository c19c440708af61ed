{# Dates packed into text, as days since 1970. A date then takes 6 bytes of a variable, and 16 in an array. #}

{# An aggregate. #}
{% macro packed(date) -%}
STRING_AGG(CAST(UNIX_DATE({{ date }}) AS STRING), ' ')
{%- endmacro %}

{% macro unpacked(text) -%}
ARRAY(SELECT DATE_FROM_UNIX_DATE(CAST(number AS INT64)) FROM UNNEST(SPLIT(NULLIF({{ text }}, ""), " ")) AS number)
{%- endmacro %}
