/*
Internal: settles one range of dates with the UPDATE in `settle_updates`, which reads no source.
*/
{% import 'library/types.sql' as types %}
{% from 'library/state/locked.sql' import locked with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.settle_batch`(
  p_flow {{ types.flow }}, p_lock {{ types.lock }}, p_layout {{ types.layout }}, p_start DATE, p_end DATE
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_assignments STRING DEFAULT (
    SELECT STRING_AGG(FORMAT('%s = (%s)', `{{ library }}.quoted`(m.key), JSON_VALUE(m.value)), ', ')
    FROM UNNEST(`{{ library }}.json_members`(p_flow.options.settle_updates)) AS m
  );

  {% call locked('p_lock') %}
    EXECUTE IMMEDIATE FORMAT(
      'UPDATE `%s` AS bqtools_row SET %s WHERE %s',
      p_flow.destination_id, v_assignments,
      `{{ library }}.date_filter_sql`(p_layout.date_column, p_layout.date_type, p_start, p_end)
    );
    EXECUTE IMMEDIATE FORMAT(
      '''UPDATE `%s` SET built_at = CURRENT_TIMESTAMP(), recorded_at = CURRENT_TIMESTAMP()
      WHERE partition_date BETWEEN @start_date AND @end_date''',
      p_lock.state_id
    )
    USING p_start AS start_date, p_end AS end_date;
  {% endcall %}
END
