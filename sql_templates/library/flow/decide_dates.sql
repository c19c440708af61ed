/*
Internal: notes the `decision` in the options, and builds nothing. A deploy calls it. A rebuild is admitted, so that the
next runs do it whatever the budget; dates that are in doubt stay so.
*/
{% import 'library/types.sql' as types %}
{% import 'library/state/table.sql' as state %}
{% import 'library/state/locks.sql' as locks with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.decide_dates`(
  p_source_id STRING, p_transform_id STRING, p_destination_id STRING, p_execution JSON
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_flow {{ types.flow }};
  DECLARE v_destination {{ types.destination }};
  DECLARE v_observation {{ types.observation }};
  DECLARE v_inspection {{ types.inspection }};
  DECLARE v_plan {{ types.plan }};
  DECLARE v_run_id STRING DEFAULT GENERATE_UUID();

  CALL `{{ library }}.open_flow`(
    p_source_id, p_transform_id, p_destination_id, p_execution, NULL, v_flow, v_destination
  );
  IF NOT v_destination.has_state THEN
    RETURN;
  END IF;
  CALL `{{ library }}.open_state`(v_flow.destination_id, TRUE);
  LOOP
    CALL `{{ library }}.observe_sources`(v_flow, v_observation);
    CALL `{{ library }}.survey_flow`(v_flow, v_destination, v_observation, v_inspection, v_plan);
    IF v_plan.is_refused AND v_plan.rebuild_status = 'admitted' THEN
      RAISE USING MESSAGE = (
        SELECT MAX(f.message) FROM UNNEST(v_plan.findings) AS f WHERE f.code IN ('over_budget', 'overrun')
      );
    END IF;
    BEGIN
      CALL `{{ library }}.note_dates`(
        v_flow,
        {{ locks.lock(
          'v_flow.destination_id', 'v_run_id', waits='TRUE', seen_writer='v_plan.writer', facts='v_plan.facts'
        ) | indent(8) }},
        v_observation,
        v_inspection,
        {{ state.marks(rebuild_status='v_plan.rebuild_status') }}
      );
      RETURN;
    EXCEPTION WHEN ERROR THEN
      IF NOT {{ locks.is_overtaken('@@error.message') }} THEN
        RAISE;
      END IF;
    END;
  END LOOP;
END
