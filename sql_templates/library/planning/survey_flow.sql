/*
Internal: finds the candidate dates of a flow and surveys them, as cheaply as is safe.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.survey_flow`(
  p_flow {{ types.flow }}, p_tables {{ types.tables }}, p_sources {{ types.sources }},
  p_source_dates {{ types.source_dates }}, OUT p_survey {{ types.survey }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_first DATE DEFAULT IFNULL(
    IF(p_flow.options.execution_mode = 'date_range', p_flow.options.start_date, NULL), p_sources[OFFSET(0)].first_date
  );
  DECLARE v_last DATE DEFAULT IFNULL(
    IF(p_flow.options.execution_mode = 'date_range', p_flow.options.end_date, NULL), p_sources[OFFSET(0)].last_date
  );
  DECLARE v_definitions STRING;

  SET v_first = GREATEST(v_first, IFNULL(p_flow.options.earliest_date, v_first));
  SET v_last = LEAST(v_last, IFNULL(p_flow.options.latest_date, v_last));
  IF DATE_DIFF(v_last, v_first, DAY) >= {{ types.max_dates }} THEN
    RAISE USING MESSAGE = FORMAT(
      'From %t to %t is more than {{ types.max_dates }} days, the most that a flow can track. %s',
      v_first, v_last, 'Set earliest_date or latest_date.'
    );
  ELSEIF ARRAY_LENGTH(p_source_dates) * (p_flow.options.lookback_days + p_flow.options.lookahead_days + 1) > 2e6 THEN
    RAISE USING MESSAGE = FORMAT(
      'The windows over %d source dates hold more than 2,000,000 versions, the most that a flow can track. %s',
      ARRAY_LENGTH(p_source_dates), 'Lower lookback_days or lookahead_days.'
    );
  END IF;

  IF
    p_flow.options.execution_mode = 'incremental'
    AND `{{ library }}.has_table`(p_tables, {{ ids.own_table('p_flow.destination_id', 'state') }})
  THEN
    CALL `{{ library }}.survey_dates`(
      p_flow, p_tables, p_sources, p_source_dates, v_first, v_last, FALSE, NULL, p_survey
    );
    IF NOT p_survey.needs_partitions THEN
      RETURN;
    ELSEIF p_survey.has_failures THEN
      CALL `{{ library }}.read_definitions`(p_flow, v_definitions);
    END IF;
  END IF;
  CALL `{{ library }}.survey_dates`(
    p_flow, p_tables, p_sources, p_source_dates, v_first, v_last, TRUE, v_definitions, p_survey
  );
END
