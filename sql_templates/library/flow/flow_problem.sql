/*
Internal: what is wrong with a flow as a whole, or NULL.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.flow_problem`(
  p_source_id STRING, p_destination_id STRING, p_options {{ types.options }}
)
RETURNS STRING
AS (
  CASE
    WHEN p_options.start_date > p_options.end_date
      THEN FORMAT('start_date %t is after end_date %t. Swap them.', p_options.start_date, p_options.end_date)
    WHEN p_options.earliest_date > p_options.latest_date
      THEN FORMAT(
        'earliest_date %t is after latest_date %t. Swap them.', p_options.earliest_date, p_options.latest_date
      )
    WHEN
      p_options.execution_mode = 'date_range' AND DATE_DIFF(
        LEAST(p_options.end_date, IFNULL(p_options.latest_date, p_options.end_date)),
        GREATEST(p_options.start_date, IFNULL(p_options.earliest_date, p_options.start_date)),
        DAY
      ) >= {{ types.max_dates }}
      THEN 'The range has more than {{ types.max_dates }} days, the most that a flow can track. Name fewer.'
    WHEN ARRAY_LENGTH(p_options.additional_sources) >= {{ types.max_sources }}
      THEN 'The flow has more than {{ types.max_sources }} sources, the most that one query can look at. Put some of'
      || ' them together in a flow of their own.'
    WHEN REGEXP_CONTAINS({{ ids.name('p_destination_id') }}, r'^{{ own_prefix }}(runs$|state_|keys_|new_|old_|staged_)')
      THEN FORMAT('The name of %s is kept for tables of bqtools. Choose another destination.', p_destination_id)
    WHEN EXISTS (
      SELECT 1 FROM UNNEST(p_options.allow_history_loss) AS listed
      WHERE
        listed NOT IN ('*', p_source_id) AND listed NOT IN UNNEST(p_options.additional_sources)
        AND listed NOT IN (SELECT l.id FROM UNNEST(p_options.lookups) AS l)
    )
      THEN FORMAT(
        'allow_history_loss lists %s, but the sources are %s. List only sources and lookups.',
        ARRAY_TO_STRING(p_options.allow_history_loss, ', '),
        ARRAY_TO_STRING(ARRAY_CONCAT([p_source_id], p_options.additional_sources), ', ')
      )
    WHEN EXISTS (
      SELECT 1 FROM UNNEST(p_options.wider_windows) AS w
      WHERE
        (w.id != p_source_id AND w.id NOT IN UNNEST(p_options.additional_sources))
        OR LEAST(w.lookback_days, w.lookahead_days) < 0 OR GREATEST(w.lookback_days, w.lookahead_days) > 3660
    )
      THEN FORMAT(
        'wider_windows is %s. Each must name a source, with days from 0 to 3660.',
        TO_JSON_STRING(p_options.wider_windows)
      )
    WHEN EXISTS (SELECT 1 FROM UNNEST(p_options.lookups) AS l WHERE l.id = p_destination_id)
      THEN FORMAT(
        '%s is both a lookup and the destination. A dated transform reads its own table by previous_days.',
        p_destination_id
      )
    ELSE (
      SELECT
        MIN(
          CASE
            WHEN id = p_destination_id
              THEN FORMAT('%s is both a source and the destination. Choose another destination.', id)
            WHEN ENDS_WITH(id, '_') AND STARTS_WITH(written_id, id)
              THEN FORMAT(
                '%s would fall under the wildcard %s* and break every query on it. %s',
                written_id, id, 'Give the destination another name or dataset.'
              )
          END
        )
      FROM
        UNNEST(ARRAY_CONCAT([p_source_id], p_options.additional_sources)) AS id,
        UNNEST([p_destination_id, {{ ids.own_table('p_destination_id', 'state') }}]) AS written_id
    )
  END
)
OPTIONS (description = {{ description | literal }})
