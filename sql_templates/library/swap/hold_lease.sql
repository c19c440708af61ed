/*
Internal: takes or renews the lease that keeps other runs out during DDL, which cannot be in a transaction. It expires
after an hour, so that a cancelled run does not block the destination for good.
*/
{% import 'library/types.sql' as types %}
{% from 'library/state/locked.sql' import locked with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.hold_lease`(p_lock {{ types.lock }})
OPTIONS (description = {{ description | literal }})
BEGIN
  {% call locked('p_lock', 60) %}
    -- The lock row is all that changes.
  {% endcall %}
END
