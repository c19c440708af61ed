{# Takes a destination's lock as a run does, and says whether it gave way to another. Any other error is raised. #}
{% import 'library/types.sql' as types %}
{% import 'library/state/locks.sql' as locks with context %}
DECLARE v_lock {{ types.lock }} DEFAULT {{ locks.lock(destination | literal, "'rival'", waits='FALSE') }};
DECLARE v_has_yielded BOOL DEFAULT FALSE;

BEGIN
  {% call locks.locked('v_lock') %}
  {% endcall %}
EXCEPTION WHEN ERROR THEN
  IF NOT {{ locks.is_lost('@@error.message') }} THEN
    RAISE;
  END IF;
  SET v_has_yielded = TRUE;
END;
SELECT v_has_yielded AS has_yielded;
