/*
Internal: a query for the shards of `project.dataset.prefix`. `__TABLES__` is free, has modification times, and works
past 1,000 tables.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/metadata/result_cache.sql' as result_cache %}
CREATE OR REPLACE FUNCTION `{{ library }}.shards_sql`(p_prefix_id STRING)
RETURNS STRING
AS (
  CONCAT(
    FORMAT(
      'WITH listed AS (SELECT *, %T AS prefix FROM `%s.__TABLES__` WHERE {{ result_cache.bypass }})\n',
      {{ ids.name('p_prefix_id') }}, {{ ids.dataset('p_prefix_id') }}
    ),
    r"""{% include 'library/metadata/steps/shards.sql' %}"""
  )
)
OPTIONS (description = {{ description | literal }})
