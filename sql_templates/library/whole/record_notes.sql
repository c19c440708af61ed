/*
Internal: takes the lock, and writes a run's notes.
*/
{% import 'library/types.sql' as types %}
{% import 'library/whole/types.sql' as whole %}
{% import 'library/state/locks.sql' as locks with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.record_notes`(
  p_lock {{ types.lock }}, p_notes {{ whole.notes }}, p_ends_dates BOOL
)
OPTIONS (description = {{ description | literal }})
BEGIN
  {% call locks.locked('p_lock') %}
    CALL `{{ library }}.write_notes`(p_lock, p_notes, p_ends_dates);
  {% endcall %}
END
