/*
Internal: finds the guarded dates of an open batch whose old rows must stay after all, since the new are under half.
*/
{% import 'library/types.sql' as types %}
{% import 'library/text/day_lists.sql' as day_lists %}
CREATE OR REPLACE PROCEDURE `{{ library }}.guard_history`(
  p_state_id STRING, p_counts {{ types.row_counts }}, p_guarded STRING, OUT p_findings {{ types.findings }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_dates ARRAY<DATE>;

  EXECUTE IMMEDIATE FORMAT(
    '''SELECT IFNULL(ARRAY_AGG(partition_date ORDER BY partition_date), [])
    FROM `%s` AS kept
    INNER JOIN (SELECT c.* FROM UNNEST(@counts) AS c) AS counted USING (partition_date)
    WHERE
      partition_date IN UNNEST({{ day_lists.unpacked('@guarded') }})
      AND 2 * counted.row_count < IFNULL(kept.found_rows, kept.row_count)''',
    p_state_id
  )
  INTO v_dates
  USING p_counts AS counts, p_guarded AS guarded;

  SET p_findings = [];
  IF ARRAY_LENGTH(v_dates) > 0 THEN
    SET p_findings = [`{{ library }}.date_finding`('in_doubt', v_dates, NULL)];
  END IF;
END
