{# A routine's revision: a short hash of its body, over a row of INFORMATION_SCHEMA.ROUTINES. #}
{% set revision = 'LEFT(TO_HEX(MD5(routine_definition)), 12)' %}
