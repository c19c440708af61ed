{# Each macro gives NULL for a value that will not convert. The caller reports it. #}

{# A number too small for NUMERIC's nine decimals would become zero. #}
{% macro num(text) -%}
IF(ABS(SAFE_CAST({{ text }} AS FLOAT64)) BETWEEN 1e-300 AND 5e-10, NULL, SAFE_CAST({{ text }} AS NUMERIC))
{%- endmacro %}

{# The console saves a whole FLOAT64 as "58.0". #}
{% macro int(text) -%}
IF(SAFE_CAST({{ text }} AS FLOAT64) = TRUNC(SAFE_CAST({{ text }} AS FLOAT64)), SAFE_CAST(SAFE_CAST({{ text }} AS NUMERIC) AS INT64), NULL)
{%- endmacro %}

{% macro float(text) -%}
SAFE_CAST({{ text }} AS FLOAT64)
{%- endmacro %}

{% macro bool(text) -%}
CASE WHEN LOWER({{ text }}) IN ('true', 'yes', '1') THEN TRUE WHEN LOWER({{ text }}) IN ('false', 'no', '0') THEN FALSE END
{%- endmacro %}

{% macro date(text) -%}
SAFE_CAST(REGEXP_REPLACE({{ text }}, r'^(\d{4})(\d\d)(\d\d)$', r'\1-\2-\3') AS DATE)
{%- endmacro %}

{# A TIMESTAMP holds six decimals. `zone` is for text that names none. #}
{% macro timestamp(text, zone="UTC") -%}
{% set trimmed %}REGEXP_REPLACE({{ text }}, r'(\.\d{6})\d+', r'\1'){% endset %}
{% set local %}SAFE.TIMESTAMP(SAFE_CAST({{ trimmed }} AS DATETIME), {{ zone | literal }}){% endset %}
IF(REGEXP_CONTAINS({{ text }}, r':[\d.]+ ?[A-Za-z+-]'), SAFE_CAST({{ trimmed }} AS TIMESTAMP), {{ local }})
{%- endmacro %}

{% macro json(item) -%}
CASE JSON_TYPE({{ item }}) WHEN 'string' THEN `{{ library }}.files_json_parse`(JSON_VALUE({{ item }}, '$')) WHEN 'null' THEN NULL ELSE {{ item }} END
{%- endmacro %}

{# The elements of an array, or a lone value. #}
{% macro elements(item) -%}
IF(JSON_TYPE({{ item }}) IN ('object', 'string', 'number', 'boolean'), [{{ item }}], JSON_QUERY_ARRAY({{ item }}, '$'))
{%- endmacro %}

{# A stored array cannot hold NULL. An empty string keeps the place, so that two arrays from one list stay in step. #}
{% macro array(item) -%}
ARRAY(SELECT COALESCE(`{{ library }}.files_json_text`(_item), '') FROM UNNEST({{ elements(item) }}) AS _item WITH OFFSET AS _place ORDER BY _place)
{%- endmacro %}

{# The coarsest unit in which a number falls before the year 2200. #}
{% macro epoch_unit(number, units) -%}
CASE {% for unit, per_second in units.items() %}WHEN ABS({{ number }}) < 7258118400 * {{ per_second }} THEN '{{ unit }}' {% endfor %}END
{%- endmacro %}
