{# A path names a column or a nested field: `device.os`, or `items[].price` inside an array. `tags[]` is an element.
   No legal name holds a dot or a bracket. Each macro takes SQL and gives SQL. #}

{% macro name(path) -%}
REGEXP_EXTRACT({{ path }}, r'[^.]*$')
{%- endmacro %}

{# In lower case, to compare. NULL for a column. #}
{% macro parent(path) -%}
REGEXP_EXTRACT(LOWER({{ path }}), r'^(.*?)(?:\[\])?\.[^.]*$')
{%- endmacro %}

{# In lower case and without brackets, to compare with what INFORMATION_SCHEMA lists. #}
{% macro plain(path) -%}
REPLACE(LOWER({{ path }}), '[]', '')
{%- endmacro %}

{# Whether a path is `ancestor` or lies below it. #}
{% macro is_within(path, ancestor) -%}
STARTS_WITH(CONCAT({{ plain(path) }}, '.'), CONCAT({{ plain(ancestor) }}, '.'))
{%- endmacro %}

{# The path of the values themselves: that of the elements, if the type is an array. #}
{% macro element(path, data_type) -%}
CONCAT({{ path }}, IF({{ is_array(data_type) }}, '[]', ''))
{%- endmacro %}

{% macro is_array(data_type) -%}
STARTS_WITH({{ data_type }}, 'ARRAY<')
{%- endmacro %}

{# Whether a type is a struct or an array of structs. #}
{% macro has_fields(data_type) -%}
REGEXP_CONTAINS({{ data_type }}, r'^(?:ARRAY<)?STRUCT<')
{%- endmacro %}

{% macro element_type(data_type) -%}
REGEXP_REPLACE({{ data_type }}, r'^ARRAY<(.*)>$', r'\1')
{%- endmacro %}
