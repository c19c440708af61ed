{# Takes a destination's lock as a run does, and ends before the COMMIT. The transaction stays open in its session. #}
{% import 'library/types.sql' as types %}
{% import 'library/state/locks.sql' as locks with context %}
DECLARE v_lock {{ types.lock }} DEFAULT {{ locks.lock(destination | literal, "'holder'", waits='FALSE') }};

{% call locks.locked('v_lock') %}
    RETURN;
{% endcall %}
