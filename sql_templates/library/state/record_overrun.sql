/*
Internal: leaves an overrun on the lock row, where the survey finds it.
*/
{% import 'library/types.sql' as types %}
{% import 'library/batches/overruns.sql' as overruns %}
{% import 'library/state/table.sql' as state %}
{% import 'library/state/locks.sql' as locks with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.record_overrun`(
  p_lock {{ types.lock }}, p_overrun {{ overruns.columns.overrun }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  EXECUTE IMMEDIATE FORMAT('ALTER TABLE `%s` {{ state.added_columns(overruns.columns) }}', p_lock.state_id);
  {% call locks.locked('p_lock') %}
    EXECUTE IMMEDIATE FORMAT('UPDATE `%s` SET overrun = @found WHERE partition_date IS NULL', p_lock.state_id)
    USING p_overrun AS found;
  {% endcall %}
END
