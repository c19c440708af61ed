/*
Internal: writes a run's notes on the lock row, if that run was the last to take the lock. With `p_ends_dates`, the
table's rows have been replaced, so what a dated flow had on record is void.
*/
{% import 'library/state/table.sql' as state %}
{% import 'library/types.sql' as types %}
{% import 'library/whole/types.sql' as whole %}
CREATE OR REPLACE PROCEDURE `{{ library }}.write_notes`(
  p_lock {{ types.lock }}, p_notes {{ whole.notes }}, p_ends_dates BOOL
)
OPTIONS (description = {{ description | literal }})
BEGIN
  EXECUTE IMMEDIATE FORMAT(
    '''UPDATE `%s` SET
{% for name in whole.notes_fields %}
      {{ name }} = @notes.{{ name }}{{ '' if loop.last else ',' }}
{% endfor %}
    WHERE partition_date IS NULL AND STARTS_WITH(writer, @run_id)''',
    p_lock.state_id
  )
  USING p_notes AS notes, p_lock.run_id AS run_id;

  IF p_ends_dates THEN
    EXECUTE IMMEDIATE FORMAT('DELETE FROM `%s` WHERE partition_date IS NOT NULL', p_lock.state_id);
    EXECUTE IMMEDIATE FORMAT(
      'UPDATE `%s` SET format_version = {{ stored_format }}, %s = NULL WHERE partition_date IS NULL',
      p_lock.state_id,
      '{{ state.fact_columns | reject("in", whole.notes_fields) | join(" = NULL, ") }}'
    );
  END IF;
END
