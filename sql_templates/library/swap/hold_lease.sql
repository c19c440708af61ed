/*
Internal: takes or renews a lease.
*/
{% import 'library/types.sql' as types %}
{% import 'library/state/locks.sql' as locks with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.hold_lease`(p_lease {{ types.lock }})
OPTIONS (description = {{ description | literal }})
BEGIN
  {% call locks.locked('p_lease') %}
    -- The lock row is all that changes.
  {% endcall %}
END
