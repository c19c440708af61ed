/*
Internal: the caller's options over those that the transform carries. Maps merge key by key. A caller cannot take away
what the transform needs: lists of its inputs and checks add up, and the wider window counts.
*/
CREATE OR REPLACE PROCEDURE `{{ library }}.merge_options`(p_given JSON, p_carried JSON, OUT p_merged JSON)
OPTIONS (description = {{ description | literal }})
BEGIN
  IF p_given IS NULL OR p_carried IS NULL THEN
    SET p_merged = COALESCE(p_given, p_carried);
    RETURN;
  END IF;
  SET p_merged = `{{ library }}.merge_objects`(p_given, p_carried);
  FOR v_both IN (
    SELECT m.key, m.value AS given, p_carried[m.key] AS carried
    FROM UNNEST(`{{ library }}.json_members`(p_given)) AS m
    WHERE
      JSON_TYPE(m.value) = JSON_TYPE(p_carried[m.key]) AND (
        JSON_TYPE(m.value) = 'object'
        OR m.key IN ('assertions', 'additional_sources', 'lookups', 'wider_windows')
        OR m.key IN ('lookback_days', 'lookahead_days', 'previous_days')
      )
  )
  DO
    SET p_merged = `{{ library }}.merge_objects`(
      JSON_OBJECT(
        v_both.key,
        CASE JSON_TYPE(v_both.given)
          WHEN 'object' THEN `{{ library }}.merge_objects`(v_both.given, v_both.carried)
          WHEN 'array' THEN TO_JSON(ARRAY_CONCAT(JSON_QUERY_ARRAY(v_both.given), JSON_QUERY_ARRAY(v_both.carried)))
          ELSE TO_JSON(GREATEST(LAX_INT64(v_both.given), LAX_INT64(v_both.carried)))
        END
      ),
      p_merged
    );
  END FOR;
END
