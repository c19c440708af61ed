/*
Internal: creates a destination's state table, with its lock row, in one statement. One of an older format, or of an
unknown one, gets the columns that it lacks; the survey converts its records.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/state/table.sql' as state %}
CREATE OR REPLACE PROCEDURE `{{ library }}.ensure_state`(
  p_destination_id STRING, p_has_state BOOL, p_format_version INT64
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_state_id STRING DEFAULT {{ ids.own_table('p_destination_id', 'state') }};
  DECLARE v_description STRING DEFAULT FORMAT('What bqtools built each date of %s from.', p_destination_id);
  DECLARE v_options STRING DEFAULT {{ state.own_options('v_description') }};

  IF NOT p_has_state THEN
    CALL `{{ library }}.create_if_missing`(
      v_state_id, CONCAT("DEFAULT COLLATE '' ", v_options, " AS {{ state.lock_row() }}")
    );
  ELSEIF IFNULL(p_format_version < {{ stored_format }}, TRUE) THEN
    CALL `{{ library }}.extend_own_table`(v_state_id, '{{ state.added_columns(state.columns) }}', v_options);
  END IF;
END
