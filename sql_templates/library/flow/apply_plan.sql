/*
Internal: does the writing of one run. With nothing to build, note or create, it touches nothing.

It sets `p_must_plan`, and looks up the destination anew, if the plan has proved void. That ends an incremental run as
skipped when another run is the cause; the other modes were asked for, so they go on.
*/
{% import 'library/types.sql' as types %}
{% import 'library/report/outcomes.sql' as outcomes %}
{% import 'library/state/table.sql' as state %}
{% import 'library/state/locks.sql' as locks with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.apply_plan`(
  p_run {{ types.run }}, p_flow {{ types.flow }}, p_observation {{ types.observation }},
  p_inspection {{ types.inspection }}, p_plan {{ types.plan }}, INOUT p_destination {{ types.destination }},
  OUT p_outcome {{ types.outcome }}, OUT p_must_plan BOOL
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_exists BOOL DEFAULT p_destination.created_at IS NOT NULL;
  DECLARE v_has_work BOOL DEFAULT ARRAY_LENGTH(p_plan.dates) > 0;
  DECLARE v_was_asked BOOL DEFAULT p_flow.options.execution_mode != 'incremental';
  DECLARE v_needs_swap BOOL DEFAULT FALSE;
  DECLARE v_created_at TIMESTAMP DEFAULT p_plan.facts.table_created_at;
  DECLARE v_existing, v_layout {{ types.layout }};
  DECLARE v_lock {{ types.lock }};
  DECLARE v_mended {{ types.flow }};
  DECLARE v_mended_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP();
  DECLARE v_problem STRING;

  SET p_outcome = {{ outcomes.nothing() }};
  SET p_must_plan = FALSE;
  IF v_exists AND NOT (v_has_work OR p_plan.needs_notes OR p_plan.is_damaged) THEN
    RETURN;
  END IF;

  IF v_has_work OR NOT v_exists OR NOT p_destination.has_state THEN
    CALL `{{ library }}.mend_wildcards`(p_flow, p_observation.sources, p_plan.dates, v_mended, v_problem);
    IF v_problem IS NOT NULL THEN
      SET p_outcome = {{ outcomes.nothing(outcomes.error('wildcard', 'v_problem')) }};
      RETURN;
    END IF;
    CALL `{{ library }}.prepare_destination`(
      v_mended.transform_id, p_flow.destination_id, v_exists, p_flow.options.execution_mode = 'full',
      p_flow.options.on_schema_change, p_flow.table_options, p_plan.dates, v_existing, v_layout, v_needs_swap
    );
  END IF;
  CALL `{{ library }}.ensure_state`(p_flow.destination_id, p_destination.has_state, p_plan.format_version);
  IF NOT v_exists THEN
    CALL `{{ library }}.find_destination`(p_flow.destination_id, p_destination);
    SET v_created_at = p_destination.created_at;
  END IF;
  SET v_lock = {{ locks.lock(
    'p_flow.destination_id', 'p_run.run_id', waits='v_was_asked', seen_writer='p_plan.writer',
    facts=locks.facts('p_plan.facts', table_created_at='v_created_at')
  ) }};

  IF p_plan.is_damaged THEN
    CALL `{{ library }}.repair_state`(v_lock.state_id);
    SET p_must_plan = TRUE;
  ELSEIF p_plan.needs_notes OR v_was_asked THEN
    BEGIN
      -- If a run that was asked for stops, the next run finishes it. A swap is whole or undone.
      CALL `{{ library }}.note_dates`(
        p_flow, v_lock, p_observation, p_inspection,
        {{ state.marks(
          due='IF(v_was_asked AND NOT v_needs_swap, p_plan.dates, [])', rebuild_status='p_plan.rebuild_status'
        ) }}
      );
    EXCEPTION WHEN ERROR THEN
      IF NOT (v_was_asked AND {{ locks.is_overtaken('@@error.message') }}) THEN
        RAISE;
      END IF;
      SET p_must_plan = TRUE;
    END;
  END IF;

  IF v_has_work AND NOT p_must_plan THEN
    -- With its dates on record, a run that was asked for no longer minds what others write between its batches.
    IF v_was_asked THEN
      SET v_lock = {{ locks.lock('p_flow.destination_id', 'p_run.run_id', waits='TRUE') }};
    END IF;
    IF v_needs_swap THEN
      CALL `{{ library }}.rebuild_by_swap`(
        v_mended, p_run.run_id, v_existing, v_layout, p_observation, p_plan, p_outcome, p_must_plan
      );
    END IF;
    -- While a successor is built, the previous days come from the old table. So such a flow goes over it once more. If
    -- that stops, the next run goes on, since no date is newer than the one before it.
    IF v_needs_swap AND p_flow.options.previous_days > 0 AND ARRAY_LENGTH(p_outcome.dates) > 0 THEN
      CALL `{{ library }}.prepare_destination`(
        v_mended.transform_id, p_flow.destination_id, TRUE, FALSE, 'extend', NULL, p_plan.dates, v_existing, v_layout,
        v_needs_swap
      );
    END IF;
    IF NOT v_needs_swap THEN
      CALL `{{ library }}.write_batches`(
        v_mended, v_lock, p_flow.destination_id, v_layout, p_observation, p_plan.batches, p_plan.guarded, p_outcome
      );
    END IF;
    CALL `{{ library }}.recheck_wildcards`(
      p_flow, v_lock, p_observation, p_plan.dates, v_mended.transform_id, v_mended_at, p_outcome
    );
  END IF;

  IF p_must_plan THEN
    IF TIMESTAMP_DIFF(CURRENT_TIMESTAMP(), p_run.started_at, MINUTE) >= 5 AND NOT v_needs_swap THEN
      RAISE USING MESSAGE = 'Other runs have kept writing to the destination for five minutes. Try again later.';
    END IF;
    CALL `{{ library }}.find_destination`(p_flow.destination_id, p_destination);
  END IF;
END
