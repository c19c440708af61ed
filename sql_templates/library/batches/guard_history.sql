/*
Internal: finds the dates of an open batch whose old rows must stay after all. Either an input has shrunk since the
plan, or the date is guarded and its new rows are under half of the old.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.guard_history`(
  p_flow {{ types.flow }}, p_observation {{ types.observation }}, p_dates ARRAY<DATE>, p_counts {{ types.row_counts }},
  p_guarded ARRAY<DATE>, OUT p_findings {{ types.findings }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_code STRING DEFAULT 'source_shrank';
  DECLARE v_dates ARRAY<DATE>;

  CALL `{{ library }}.find_shrunken_dates`(p_flow, p_observation, p_dates, v_dates);
  IF ARRAY_LENGTH(v_dates) = 0 AND ARRAY_LENGTH(p_guarded) > 0 THEN
    SET v_code = 'in_doubt';
    EXECUTE IMMEDIATE FORMAT(
      '''SELECT IFNULL(ARRAY_AGG(partition_date ORDER BY partition_date), [])
      FROM `%s` AS kept
      INNER JOIN (SELECT c.* FROM UNNEST(@counts) AS c) AS counted USING (partition_date)
      WHERE partition_date IN UNNEST(@guarded) AND 2 * counted.row_count < IFNULL(kept.found_rows, kept.row_count)''',
      {{ ids.own_table('p_flow.destination_id', 'state') }}
    )
    INTO v_dates
    USING p_counts AS counts, p_guarded AS guarded;
  END IF;

  SET p_findings = [];
  IF ARRAY_LENGTH(v_dates) > 0 THEN
    SET p_findings = [`{{ library }}.date_finding`(v_code, v_dates, NULL)];
  END IF;
END
