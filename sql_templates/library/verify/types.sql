{# The types of the routines that compare a table with its transform. #}
{% import 'library/types.sql' as types with context %}

{# verify_options with the defaults filled in. #}
{% set settings = 'STRUCT<days INT64, sample INT64, margin_days INT64, ignore_columns ARRAY<STRING>>' %}

{# Dates that one statement compares, each with why it is due, or else with the finding that names it. `wide` are the
   wider calls of the transform that cover them. #}
{% set chunk = 'STRUCT<dates ARRAY<STRUCT<date DATE, reason STRING, is_due BOOL>>, wide ' ~ types.ranges ~ '>' %}
{% set choice = 'STRUCT<chunks ARRAY<' ~ chunk ~ '>, margin_days INT64, held_dates ARRAY<DATE>, due_dates ARRAY<DATE>,'
  ~ ' failing_dates ARRAY<DATE>, table_bytes INT64, daily_bytes INT64, wide_bytes INT64>' %}

{% set left_out = 'ARRAY<STRUCT<name STRING, reason STRING>>' %}
{# The compared columns, and a SELECT list over `bqtools_row` for each side. steps/differences.sql reads them. #}
{% set readers = 'STRUCT<names ARRAY<STRING>, of_table STRING, of_transform STRING, left_out ' ~ left_out ~ '>' %}

{# How one date's rows differ: `stored` between the table and the transform's call for that day, `ranged` between that
   call and the wider one. `digests` packs two numbers for each column of that day's call. #}
{% set difference = 'STRUCT<extra_rows INT64, missing_rows INT64, columns ARRAY<STRING>, extra_row STRING,'
  ~ ' missing_row STRING>' %}
{% set comparisons = 'ARRAY<STRUCT<date DATE, table_rows INT64, transform_rows INT64, is_reordered BOOL, stored '
  ~ difference ~ ', ranged ' ~ difference ~ ', digests STRING>>' %}

{% set unstable = 'STRUCT<dates ARRAY<DATE>, columns ' ~ left_out ~ '>' %}

{% set verdicts = 'ARRAY<STRUCT<date DATE, verdict STRING, table_rows INT64, transform_rows INT64,'
  ~ ' difference ' ~ difference ~ '>>' %}
