{# The types of the routines that compare schemas and carry rows from one to another. #}

{# Columns and nested fields alike, each with its whole type. paths.sql says what a path is. #}
{% set fields = 'ARRAY<STRUCT<path STRING, data_type STRING>>' %}
{% set descriptions = 'ARRAY<STRUCT<path STRING, description STRING>>' %}

{# The SQL that stands before and after a field's own fields. #}
{% set pieces = 'ARRAY<STRUCT<path STRING, opening STRING, closing STRING>>' %}
{% set column_texts = 'ARRAY<STRUCT<name STRING, text STRING>>' %}

{# Named conditions on `bqtools_row`; then the names of those that some row met, and the dates of such rows. #}
{% set probes = 'ARRAY<STRUCT<name STRING, condition STRING>>' %}
{% set found = 'STRUCT<names ARRAY<STRING>, dates ARRAY<DATE>, has_null_date BOOL>' %}

{# The partition column may be of any type and granularity, or a pseudo-column. #}
{% set storage = 'STRUCT<partition_column STRING, partition_type STRING, has_primary_key BOOL, has_not_null BOOL,'
  ~ ' has_fine_grained_dml BOOL>' %}

{# The rows of an old table that its successor takes over: the column that dates them, and a filter for them. #}
{% set history = 'STRUCT<date_column STRING, date_type STRING, condition STRING, dates ARRAY<DATE>,'
  ~ ' has_null_date BOOL>' %}
{% set grants = 'ARRAY<STRUCT<role STRING, grantees STRING>>' %}
