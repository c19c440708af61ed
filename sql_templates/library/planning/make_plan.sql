/*
Internal: turns the reasons of all dates into the work of one run, with what it would cost. `refusal` stops the run
before it writes; `problems` are raised after the work.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.make_plan`(
  p_survey {{ types.survey }}, p_sources {{ types.sources }}, p_source_dates {{ types.source_dates }},
  p_options {{ types.options }}, OUT p_plan {{ types.plan }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_reasons {{ types.reasons }};
  DECLARE v_batches {{ types.batches }} DEFAULT [];
  DECLARE v_bytes INT64 DEFAULT 0;
  DECLARE v_age_hours FLOAT64
  DEFAULT TIMESTAMP_DIFF(CURRENT_TIMESTAMP(), p_sources[OFFSET(0)].modified_at, SECOND) / 3600;

  SET v_reasons = `{{ library }}.choose_dates`(
    p_survey.verdicts, IF(p_options.execution_mode = 'incremental', p_options.max_dates_per_run, NULL)
  );
  IF ARRAY_LENGTH(v_reasons) > 0 THEN
    SET v_batches = `{{ library }}.batch_dates`(
      v_reasons, p_options.batch_days, ARRAY_LENGTH(`{{ library }}.json_members`(p_options.settle_updates)) > 0
    );
    SET v_bytes = (
      SELECT IFNULL(SUM(s.size_bytes), 0)
      FROM (SELECT b.* FROM UNNEST(v_batches) AS b WHERE NOT b.is_update) AS batch
      CROSS JOIN UNNEST(
        GENERATE_DATE_ARRAY(
          DATE_SUB(batch.start_date, INTERVAL p_options.lookback_days DAY),
          DATE_ADD(batch.end_date, INTERVAL p_options.lookahead_days DAY)
        )
      ) AS read_date
      INNER JOIN (SELECT d.* FROM UNNEST(p_source_dates) AS d) AS s ON read_date = s.source_date
    );
  END IF;

  SET p_plan = STRUCT(
    v_reasons AS reasons,
    v_batches AS batches,
    ARRAY(SELECT v.partition_date FROM UNNEST(p_survey.verdicts) AS v WHERE v.reason = 'held' ORDER BY 1) AS held_dates,
    ARRAY(
      SELECT v.partition_date FROM UNNEST(p_survey.verdicts) AS v WHERE v.reason = 'failing' ORDER BY 1
    ) AS failing_dates,
    v_bytes AS source_bytes,
    IF(
      p_options.execution_mode = 'incremental' AND v_bytes > p_options.max_source_gb * 1e9,
      FORMAT(
        '%d dates are due and would read %.3f GB of the source, over max_source_gb (%g). %s',
        ARRAY_LENGTH(v_reasons), v_bytes / 1e9, p_options.max_source_gb,
        'Raise max_source_gb, or build less with max_dates_per_run, earliest_date or a date_range run.'
      ),
      NULL
    ) AS refusal,
    ARRAY_CONCAT(
      p_survey.failures,
      IF(
        p_options.max_source_age_hours IS NOT NULL AND IFNULL(v_age_hours > p_options.max_source_age_hours, TRUE),
        [
          FORMAT(
            'The source %s, and max_source_age_hours is %g. Check the job that fills it.',
            IFNULL(FORMAT('has not changed for %.1f hours', v_age_hours), 'is empty'), p_options.max_source_age_hours
          )
        ],
        []
      )
    ) AS problems
  );
END
