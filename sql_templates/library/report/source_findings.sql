/*
Internal: what to tell the caller of a flow's sources. `p_refused_bytes` is what the run would read, if that is too
much.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.source_findings`(
  p_flow {{ types.flow }}, p_facts {{ types.source_facts }}, p_refused_bytes INT64, p_due_count INT64
)
RETURNS {{ types.findings }}
AS (
  ARRAY(
    SELECT AS STRUCT found.code, found.level, ARRAY<DATE>[] AS dates, found.message, CAST(NULL AS STRING) AS detail
    FROM
      UNNEST([
        STRUCT(
          'over_budget' AS code,
          'error' AS level,
          FORMAT(
            '%d dates are due and would read %.3f GB of the source, over max_source_gb (%g). %s',
            p_due_count, p_refused_bytes / 1e9, p_flow.options.max_source_gb,
            'Raise max_source_gb, or build less with max_dates_per_run, earliest_date or a date_range run.'
          ) AS message
        ),
        STRUCT(
          'source_too_old' AS code,
          'error' AS level,
          IF(
            TIMESTAMP_DIFF(CURRENT_TIMESTAMP(), p_facts[OFFSET(0)].modified_at, SECOND) / 3600
            <= p_flow.options.max_source_age_hours,
            NULL,
            FORMAT(
              'The source %s, and max_source_age_hours is %g. Check the job that fills it.',
              IFNULL(
                FORMAT(
                  'has not changed for %.1f hours',
                  TIMESTAMP_DIFF(CURRENT_TIMESTAMP(), p_facts[OFFSET(0)].modified_at, SECOND) / 3600
                ),
                'is empty'
              ),
              p_flow.options.max_source_age_hours
            )
          ) AS message
        ),
        STRUCT(
          'undated_rows' AS code,
          'warning' AS level,
          (
            SELECT
              CONCAT(
                'Rows with no partition are left out: ',
                STRING_AGG(
                  FORMAT('%d in %s', f.undated_rows, p_flow.sources[OFFSET(position)].id), ', ' ORDER BY position
                ),
                '. Their date is NULL, or outside 1960 to 2159. Give them a date in the source, or delete them.'
              )
            FROM UNNEST(p_facts) AS f WITH OFFSET AS position
            WHERE f.is_versioned AND f.undated_rows > 0
          ) AS message
        )
      ]) AS found WITH OFFSET AS place
    WHERE found.message IS NOT NULL
    ORDER BY place
  )
)
OPTIONS (description = {{ description | literal }})
