{# The survey is one query, put together from the steps in survey/steps. Each reads the ones before it, and `state`.

   It takes @flow, @destination, @observation and @inspection, and @halved, the dates whose rebuild a run has just
   undone. #}

{# These end with a row for each date: its verdict, and its record as it should now stand. #}
{% set judging = [
  'widened_windows', 'flow_facts', 'known_dates', 'dependencies', 'dependency_facts', 'date_dependencies',
  'source_days', 'recorded_inputs', 'paired_inputs', 'input_trends', 'surroundings', 'judged_inputs', 'date_inputs',
  'calendar', 'date_facts', 'date_rebuilds', 'date_verdicts', 'previous_dates', 'ordered_verdicts', 'judged_dates'
] %}
{# These turn the verdicts into the work of one run. #}
{% set planning = ['budgeted_dates', 'chosen_dates', 'batched_dates', 'date_lists', 'standing_overrun'] %}

{% macro common_tables(names, folder='survey') -%}
{% for name in names %},
{{ name }} AS (
{% include 'library/' ~ folder ~ '/steps/' ~ name ~ '.sql' %}

)
{%- endfor %}
{%- endmacro %}
