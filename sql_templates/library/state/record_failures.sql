/*
Internal: records the dates that failed an assertion, so that later runs raise about them without reading them again.
*/
{% import 'library/types.sql' as types %}
{% from 'library/state/locked.sql' import locked with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.record_failures`(
  p_flow {{ types.flow }}, p_lock {{ types.lock }}, p_source_dates {{ types.source_dates }},
  p_failures {{ types.findings }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_definitions STRING;

  CALL `{{ library }}.read_definitions`(p_flow, v_definitions);
  {% call locked('p_lock') %}
    EXECUTE IMMEDIATE FORMAT(
      '''MERGE `%s` AS s
      USING (
        SELECT
          partition_date,
          f.message,
          `{{ library }}.failure_key`(
            w.inputs,
            `{{ library }}.is_settled_at`(partition_date, CURRENT_TIMESTAMP(), @settle_after_days, @time_zone),
            @definitions
          ) AS failure_key
        FROM (
          SELECT finding.partition_date, STRING_AGG(finding.message, ' ' ORDER BY finding.message) AS message
          FROM UNNEST(@failures) AS finding
          GROUP BY 1
        ) AS f
        LEFT JOIN `{{ library }}.source_windows`(@source_dates, @lookback, @lookahead) AS w USING (partition_date)
      ) AS r
      ON s.partition_date = r.partition_date
      WHEN MATCHED THEN UPDATE SET failure = r.message, failure_key = r.failure_key
      WHEN NOT MATCHED THEN
        INSERT (partition_date, failure, failure_key) VALUES (r.partition_date, r.message, r.failure_key)''',
      p_lock.state_id
    )
    USING
      p_failures AS failures, p_source_dates AS source_dates, v_definitions AS definitions,
      p_flow.options.lookback_days AS lookback, p_flow.options.lookahead_days AS lookahead,
      p_flow.options.settle_after_days AS settle_after_days, p_flow.options.time_zone AS time_zone;
  {% endcall %}
END
