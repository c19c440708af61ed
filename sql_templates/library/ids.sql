{# Ids and their parts. These are macros, because a scripting expression that calls a function runs as a job.
   Each takes SQL and gives SQL. All but `clean` and `checked` expect a clean id. #}

{# An id as `project.dataset.name`, or NULL if it is malformed. A clean id is safe between backticks. #}
{% macro clean(id) -%}
REGEXP_REPLACE(
  RTRIM(
    REGEXP_EXTRACT(
      REGEXP_REPLACE(TRIM({{ id }}), r'{{ backticks_pattern }}', r'\1'),
      r'^{{ project_pattern }}[.:]\w+\.(?:[\pL\pM\pN\p{Pc}\p{Pd}\p{Zs}]+|[\pL\pM\pN\p{Pc}\p{Pd}\p{Zs}]*_\*)$'
    ),
    '*'
  ),
  r':(\w+\.[^.]+)$',
  r'.\1'
)
{%- endmacro %}

{# The clean id, or an error that names the argument. Every id passes through here before it is put into SQL. #}
{% macro checked(id, argument) -%}
COALESCE(
  {{ clean(id) | indent(2) }},
  ERROR(FORMAT('{{ argument }} is %T, which is not an id. Write it as project.dataset.name.', {{ id }}))
)
{%- endmacro %}

{% macro dataset(id) -%}
REGEXP_EXTRACT({{ id }}, r'^(.*)\.[^.]*$')
{%- endmacro %}

{% macro name(id) -%}
REGEXP_EXTRACT({{ id }}, r'\.([^.]*)$')
{%- endmacro %}

{# The table that bqtools keeps beside another, `bqtools_<role>_<name>`. #}
{% macro own_table(id, role) -%}
REGEXP_REPLACE({{ id }}, r'\.([^.]*)$', r'.{{ own_prefix }}{{ role }}_\1')
{%- endmacro %}

{% macro run_log(id) -%}
CONCAT({{ dataset(id) }}, '.{{ own_prefix }}runs')
{%- endmacro %}

{% macro watches(id) -%}
CONCAT({{ dataset(id) }}, '.{{ own_prefix }}watches')
{%- endmacro %}
