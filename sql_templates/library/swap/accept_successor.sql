/*
Internal: runs the assertions on a table that has just been swapped in, and if they pass, moves its staged records into
the state. From then on there is no way back, and a second call runs no assertion. The records of the dates that were
copied across stay as they are.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
{% import 'library/state/table.sql' as state %}
{% import 'library/state/locks.sql' as locks with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.accept_successor`(
  p_destination_id STRING, p_lease {{ types.lock }}, OUT p_findings {{ types.findings }}, OUT p_is_sound BOOL
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_staged_id STRING DEFAULT {{ ids.own_table('p_destination_id', 'staged') }};
  DECLARE v_assertions {{ types.assertions }};
  DECLARE v_date_column STRING;
  DECLARE v_dates ARRAY<DATE>;
  DECLARE v_is_whole BOOL;
  DECLARE v_destination {{ types.destination }};

  EXECUTE IMMEDIATE FORMAT(
    '''SELECT
      ANY_VALUE(assertions), MAX(date_column), ARRAY_AGG(partition_date ORDER BY partition_date),
      EXISTS(SELECT 1 FROM `%s` AS staged WHERE staged.date_column IS NULL)
    FROM `%s`
    WHERE partition_date IS NOT NULL
      AND recorded_at NOT IN (SELECT recorded_at FROM `%s` WHERE recorded_at IS NOT NULL)''',
    v_staged_id, v_staged_id, p_lease.state_id
  )
  INTO v_assertions, v_date_column, v_dates, v_is_whole;
  IF v_is_whole THEN
    CALL `{{ library }}.accept_whole`(p_destination_id, p_lease, p_findings, p_is_sound);
    RETURN;
  END IF;

  CALL `{{ library }}.find_destination`(p_destination_id, v_destination);
  {% call locks.locked('p_lease') %}
    CALL `{{ library }}.run_assertions`(
      v_assertions, v_date_column, v_dates, `{{ library }}.date_ranges`(v_dates, 366), p_findings, p_is_sound
    );
    IF NOT p_is_sound THEN
      {{ locks.roll_back() | indent(6) }}
      RETURN;
    END IF;
    EXECUTE IMMEDIATE FORMAT(
      '''MERGE `%s` AS kept USING (SELECT * FROM (%s) WHERE partition_date IS NOT NULL) AS record
      {{ state.merge_clauses('record.inputs') }}''',
      p_lease.state_id, {{ state.any_format('v_staged_id') }}
    );
    EXECUTE IMMEDIATE FORMAT(
      'UPDATE `%s` SET table_created_at = @created_at WHERE partition_date IS NULL', p_lease.state_id
    )
    USING v_destination.created_at AS created_at;
  {% endcall %}
END
