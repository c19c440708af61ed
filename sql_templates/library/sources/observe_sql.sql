/*
Internal: one query for the version of every shard and partition of a flow's sources. It takes `@options`, `@sources`
and `@words`. Only a flow with a time zone pays to learn which sources are partitioned by UTC time. observe_parts.sql
says how the query is shortened.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
{% import 'library/state/table.sql' as state %}
{% import 'library/sources/observe_parts.sql' as parts with context %}
CREATE OR REPLACE FUNCTION `{{ library }}.observe_sql`(p_sources {{ types.sources }}, p_time_zone STRING)
RETURNS STRING
AS ((
  SELECT {{ parts.shortened('query') }}
  FROM (
    SELECT
      CONCAT(
        'WITH listed_inputs AS (',
        STRING_AGG(
          CONCAT(
            FORMAT('SELECT %d AS source_position, * FROM (', position),
            IF(
              s.is_sharded,
              CONCAT(
                'WITH shards AS (', `{{ library }}.shards_sql`(s.id), ')\n',
                r"""{% include 'library/sources/steps/sharded.sql' %}"""
              ),
              CONCAT(
                'WITH partitions AS (', `{{ library }}.partitions_sql`(s.id), '), upstream AS (',
                {{ state.query('s.id', 's.vouches_since IS NOT NULL') }}, ')\n',
                r"""{% include 'library/sources/steps/partitioned.sql' %}"""
              )
            ),
            ')'
          ),
          ' UNION ALL ' ORDER BY position
        ),
        "), utc_sources AS (SELECT '' AS id",
        STRING_AGG(
          IF(
            s.is_sharded OR p_time_zone = 'UTC',
            '',
            FORMAT(
              """ UNION ALL SELECT %T FROM `%s`.INFORMATION_SCHEMA.COLUMNS
              WHERE table_name = %T AND is_partitioning_column = 'YES' AND data_type = 'TIMESTAMP'""",
              s.id, {{ ids.dataset('s.id') }}, {{ ids.name('s.id') }}
            )
          ),
          '' ORDER BY position
        ),
        ')\n',
        r"""{% include 'library/sources/steps/observation.sql' %}"""
      ) AS query
    FROM UNNEST(p_sources) AS s WITH OFFSET AS position
  )
))
OPTIONS (description = {{ description | literal }})
