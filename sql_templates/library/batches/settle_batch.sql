/*
Internal: settles some dates with the UPDATE in `settle_updates`, which reads no source.
*/
{% import 'library/types.sql' as types %}
{% import 'library/report/outcomes.sql' as outcomes %}
{% import 'library/state/locks.sql' as locks with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.settle_batch`(
  p_flow {{ types.flow }}, p_lock {{ types.lock }}, p_layout {{ types.layout }}, p_dates ARRAY<DATE>,
  OUT p_outcome {{ types.outcome }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_findings {{ types.findings }} DEFAULT [];
  DECLARE v_update STRING DEFAULT FORMAT(
    'UPDATE `%s` AS bqtools_row SET %s WHERE %s',
    p_flow.destination_id,
    (
      SELECT STRING_AGG(FORMAT('%s = (%s)', `{{ library }}.quoted`(m.key), JSON_VALUE(m.value)), ', ')
      FROM UNNEST(`{{ library }}.json_members`(p_flow.options.settle_updates)) AS m
    ),
    `{{ library }}.dates_filter_sql`(p_layout.date_column, p_layout.date_type, p_dates)
  );

  {% call locks.locked('p_lock') %}
    BEGIN
      EXECUTE IMMEDIATE v_update;
    EXCEPTION WHEN ERROR THEN
      {{ locks.roll_back() | indent(6) }}
      SET v_findings = [`{{ library }}.error_finding`(@@error.message, 'the UPDATE of settle_updates', p_dates)];
      SET p_outcome = {{ outcomes.nothing(findings='v_findings') }};
      RETURN;
    END;
    EXECUTE IMMEDIATE FORMAT(
      '''UPDATE `%s` SET built_at = CURRENT_TIMESTAMP(), recorded_at = CURRENT_TIMESTAMP()
      WHERE partition_date IN UNNEST(@dates)''',
      p_lock.state_id
    )
    USING p_dates AS dates;
  {% endcall %}
  SET p_outcome = STRUCT(p_dates AS dates, 0 AS rows_written, v_findings AS findings);
END
