/*
Internal: a query for the partitions of a table that have rows. Hours add up to their day, and `hours` has a bit for
each. A month or a year stands on its first day, with its length in `days`. Partitions that are no date come with a NULL
date and their id in `other_id`.
*/
{% import 'library/ids.sql' as ids %}
CREATE OR REPLACE FUNCTION `{{ library }}.partitions_sql`(p_table_id STRING)
RETURNS STRING
AS (
  CONCAT(
    FORMAT(
      'WITH listed AS (SELECT * FROM `%s`.INFORMATION_SCHEMA.PARTITIONS WHERE table_name = %T)\n',
      {{ ids.dataset('p_table_id') }}, {{ ids.name('p_table_id') }}
    ),
    r"""{% include 'library/metadata/steps/partitions.sql' %}"""
  )
)
OPTIONS (description = {{ description | literal }})
