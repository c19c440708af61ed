/*
Internal: the watch that a run leaves, or NULL after a dry run. `versions_sql` has the ways to look.

It must name all that a survey reads, and end before the clock alone can change a verdict: at local midnight, when the
budget gets back what it has spent, and when the source becomes too old.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
{% import 'library/chain/types.sql' as chain %}
{% import 'library/dependencies/dependencies.sql' as dependencies with context %}
{% import 'library/metadata/companions.sql' as companions %}
{% import 'library/report/messages.sql' as messages %}
{% import 'library/whole/types.sql' as whole %}
CREATE OR REPLACE FUNCTION `{{ library }}.flow_watch`(
  p_flow {{ types.flow }}, p_started_at TIMESTAMP, p_status STRING, p_findings {{ types.findings }},
  p_spending {{ types.spending }}, p_source_modified_at TIMESTAMP, p_pulses {{ whole.pulses }}
)
RETURNS {{ chain.watch }}
AS ((
  SELECT AS STRUCT
    STRING_AGG(DISTINCT item, '\n' ORDER BY item) AS watched,
    (
      SELECT MIN(moment)
      FROM
        UNNEST([
          TIMESTAMP(DATE(p_started_at, p_flow.options.time_zone) + 1, p_flow.options.time_zone),
          TIMESTAMP_ADD(p_started_at, INTERVAL 24 HOUR),
          TIMESTAMP_ADD((SELECT MIN(s.spent_at) FROM UNNEST(p_spending) AS s), INTERVAL 24 HOUR),
          TIMESTAMP_ADD(
            p_source_modified_at,
            INTERVAL CAST(FLOOR(LEAST(p_flow.options.max_source_age_hours, 1e6) * 3600) AS INT64) SECOND
          )
        ]) AS moment
      WHERE p_status = 'idle'
    ) AS idle_until,
    p_flow.source_id,
    p_flow.transform_id,
    p_flow.revision,
    ARRAY_LENGTH({{ messages.dates('p_findings', messages.held_codes) | indent(4) }}) AS held_date_count,
    {{ messages.of('p_findings', messages.warning_levels, false) | indent(4) }} AS warnings,
    `{{ library }}.listed_findings`(p_findings) AS findings
  FROM (
    SELECT CONCAT('table ', id) AS item
    FROM
      UNNEST(
        ARRAY_CONCAT(
          {{ companions.of('p_flow.destination_id') }},
          [{{ ids.own_table('p_flow.destination_id', 'deliveries') }}]
        )
      ) AS id
    WHERE id != {{ ids.run_log('p_flow.destination_id') }}
    UNION ALL
    SELECT item
    FROM
      UNNEST(p_flow.sources) AS s,
      UNNEST([
        CONCAT('table ', s.id),
        CONCAT('partitions ', s.id),
        CONCAT('table ', {{ ids.own_table('s.id', 'state') }}),
        -- The state of landed files is a view over this table.
        CONCAT('table ', REPLACE(s.id, '.{{ own_prefix }}raw_', '.{{ own_prefix }}files_'))
      ]) AS item
    WHERE NOT s.is_sharded
{% for kind, infix in shard_infixes.items() %}
    UNION ALL
    SELECT CONCAT('shards ', s.id, '{{ infix }}') AS item
    FROM UNNEST(p_flow.sources) AS s
    WHERE s.is_sharded AND '{{ kind }}' IN UNNEST(p_flow.options.export_types)
{% endfor %}
    UNION ALL
    SELECT CONCAT('table ', id) AS item
    FROM ({{ dependencies.table_ids('p_flow.options.lookups', 'p_flow.options.definitions.views') | indent(6) }})
    WHERE p_flow.lookup_tables_sql != {{ dependencies.no_tables() }}
    UNION ALL
    SELECT CONCAT(IF(p.method = 'count', 'count ', 'partitions '), p.id) AS item
    FROM UNNEST(p_pulses) AS p
    WHERE p.method != 'none'
    UNION ALL
    SELECT CONCAT('routine ', id) AS item
    FROM
      UNNEST(
        ARRAY_CONCAT(
          [p_flow.transform_id, CONCAT(p_flow.transform_id, '_options'), CONCAT(p_flow.transform_id, '_found_options')],
          p_flow.options.definitions.functions,
          ARRAY(SELECT a.function_id FROM UNNEST(p_flow.options.assertions) AS a)
        )
      ) AS id
  )
  HAVING p_status IN ('idle', 'ok')
))
OPTIONS (description = {{ description | literal }})
