/*
Internal: looks at the sources again, after they were read, and gives those of `p_dates` that read an input which has
vanished or lost rows since the plan. What was read of it may be less than the date had.
*/
{% import 'library/types.sql' as types %}
{% import 'library/sources/kinds.sql' as kinds %}
CREATE OR REPLACE PROCEDURE `{{ library }}.find_shrunken_dates`(
  p_flow {{ types.flow }}, p_planned {{ types.observation }}, p_dates ARRAY<DATE>, OUT p_shrunken ARRAY<DATE>
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_now {{ types.observation }};

  SET p_shrunken = [];
  CALL `{{ library }}.observe_sources`(p_flow, v_now);
  IF v_now.inputs != p_planned.inputs THEN
    SET p_shrunken = ARRAY(
      SELECT DISTINCT planned.partition_date
      FROM `{{ library }}.source_windows`(p_planned, p_flow.options) AS planned
      LEFT JOIN `{{ library }}.source_days`(v_now, p_flow.options.time_zone) AS now USING (source, source_date)
      WHERE
        planned.partition_date IN UNNEST(p_dates)
        AND (planned.row_count > 0 OR planned.kind != 'partition')
        AND (
          IFNULL({{ kinds.rank('now.kind') }} > {{ kinds.rank('planned.kind') }}, TRUE)
          OR (now.kind = planned.kind AND now.row_count < planned.row_count)
        )
      ORDER BY planned.partition_date
    );
  END IF;
END
