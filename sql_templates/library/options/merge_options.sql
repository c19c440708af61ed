/*
Internal: the caller's options over those that the transform carries. Maps merge key by key.
*/
CREATE OR REPLACE PROCEDURE `{{ library }}.merge_options`(p_given JSON, p_carried JSON, OUT p_merged JSON)
OPTIONS (description = {{ description | literal }})
BEGIN
  IF p_given IS NULL OR p_carried IS NULL THEN
    SET p_merged = COALESCE(p_given, p_carried);
    RETURN;
  END IF;
  SET p_merged = `{{ library }}.merge_objects`(p_given, p_carried);
  FOR v_map IN (
    SELECT m.key, m.value
    FROM UNNEST(`{{ library }}.json_members`(p_given)) AS m
    WHERE JSON_TYPE(m.value) = 'object' AND JSON_TYPE(p_carried[m.key]) = 'object'
  )
  DO
    SET p_merged = `{{ library }}.merge_objects`(
      JSON_OBJECT(v_map.key, `{{ library }}.merge_objects`(v_map.value, p_carried[v_map.key])), p_merged
    );
  END FOR;
END
