/*
Internal: `accept_successor` for a table that is replaced whole. Once its notes are on record, no assertion runs again.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
{% import 'library/whole/types.sql' as whole %}
{% import 'library/state/locks.sql' as locks with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.accept_whole`(
  p_table_id STRING, p_lease {{ types.lock }}, OUT p_findings {{ types.findings }}, OUT p_is_sound BOOL
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_assertions {{ types.assertions }};
  DECLARE v_notes {{ whole.notes }};
  DECLARE v_was_dated BOOL;

  EXECUTE IMMEDIATE FORMAT(
    '''SELECT
      IF(notes.whole_build.built_at = (SELECT MAX(whole_build.built_at) FROM `%s`), [], assertions), notes, was_dated
    FROM `%s`''',
    p_lease.state_id, {{ ids.own_table('p_table_id', 'staged') }}
  )
  INTO v_assertions, v_notes, v_was_dated;
  {% call locks.locked('p_lease') %}
    CALL `{{ library }}.run_assertions`(v_assertions, NULL, [], [], p_findings, p_is_sound);
    IF NOT p_is_sound THEN
      {{ locks.roll_back() | indent(6) }}
      RETURN;
    END IF;
    CALL `{{ library }}.write_notes`(p_lease, v_notes, v_was_dated);
  {% endcall %}
END
