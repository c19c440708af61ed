{# The types of the routines that check and mend a flow's wildcards. A wildcard's id is `project.dataset.prefix*`. #}

{# Beyond these, shards are not compared by a free probe, and a wildcard is not mended. #}
{% set max_probed_shards = 200 %}
{% set max_formats = 30 %}
{% set max_pieces = 500 %}

{# What can speak against reading through a wildcard, weightiest first. steps/objections.sql tells them apart. #}
{% set objections = 'unmatched view layout current clash foreign older tie' %}

{# The SQL of a routine or view. `signature` is what stands between a table function's name and its options. #}
{% set texts = 'ARRAY<STRUCT<id STRING, text STRING, signature STRING>>' %}

{# Which `wildcards` some SQL reads, and what it may take from them: the fields whose paths, in lower case, match
   `used_pattern`. That is empty if it may take any. #}
{% set usage = 'STRUCT<wildcards ARRAY<STRING>, used_pattern STRING>' %}

{# A narrower wildcard or a single table, as a query that gives its rows and their `bqtools_suffix`. It has the schema
   of the table `giver_name`. `wanted_date` is that of the latest shard in it that the run needs. #}
{% set pieces = 'ARRAY<STRUCT<wildcard STRING, query STRING, format_key INT64, giver_name STRING,'
  ~ ' wanted_date DATE>>' %}

{# The `wildcards` that do not give the shards as they are, and the `pieces` that do. `problem` has the cause and the
   fix for the worst. They are `is_current` if they give the latest shards rightly, and only lack what older ones
   had. #}
{% set faults = 'STRUCT<wildcards ARRAY<STRING>, problem STRING, is_current BOOL, pieces ' ~ pieces ~ '>' %}
