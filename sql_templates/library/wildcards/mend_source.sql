/*
Internal: puts copies in place of those table functions whose wildcards would misread the shards of one source, or gives
the cause and the fix if that cannot be done. Only a function's own text is mended, not what it reads through.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
{% import 'library/wildcards/matches.sql' as matches with context %}
{% import 'library/wildcards/types.sql' as wildcard_types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.mend_source`(
  p_source_id STRING, p_options {{ types.options }}, p_first_date DATE, p_last_date DATE,
  INOUT p_function_ids ARRAY<STRING>, OUT p_problem STRING
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_project STRING DEFAULT {{ matches.project('p_function_ids[OFFSET(0)]') }};
  DECLARE v_texts {{ wildcard_types.texts }};
  DECLARE v_text STRUCT<id STRING, text STRING, signature STRING>;
  DECLARE v_usage {{ wildcard_types.usage }};
  DECLARE v_faults {{ wildcard_types.faults }};
  DECLARE v_queries ARRAY<STRING>;
  DECLARE v_body, v_copy_id, v_obstacle STRING;
  DECLARE v_index INT64 DEFAULT 0;
  DECLARE v_is_named BOOL DEFAULT FALSE;

  SET p_problem = NULL;
  CALL `{{ library }}.read_flow_texts`(p_function_ids, p_options.definitions, {{ ids.name('p_source_id') }}, v_texts);
  SET v_usage = `{{ library }}.wildcard_usage`(
    (SELECT IFNULL(STRING_AGG(t.text, '\n)('), '') FROM UNNEST(v_texts) AS t), v_project, p_source_id
  );
  CALL `{{ library }}.find_wildcard_faults`(
    p_source_id, p_options.export_types, p_first_date, p_last_date, v_usage, v_faults
  );
  IF v_faults.problem IS NULL THEN
    RETURN;
  END IF;

  BEGIN
    CALL `{{ library }}.join_pieces`({{ ids.dataset('p_source_id') }}, v_faults, v_usage.used_pattern, v_queries);
    IF IFNULL(ARRAY_LENGTH(v_queries), 0) = 0 THEN
      SET v_obstacle = 'the shards have too many different schemas';
    END IF;
    WHILE v_obstacle IS NULL AND v_index < ARRAY_LENGTH(v_texts) DO
      SET v_text = v_texts[OFFSET(v_index)];
      SET v_index = v_index + 1;
      SET v_body = `{{ library }}.replace_wildcards`(
        v_text.text, v_project, p_source_id, v_faults.wildcards, v_queries
      );
      IF v_body = v_text.text THEN
        CONTINUE;
      ELSEIF v_text.id NOT IN UNNEST(p_function_ids) THEN
        SET v_obstacle = FORMAT('it is read in %s, not in the transform itself', v_text.id);
      ELSEIF v_body IS NULL OR v_text.signature IS NULL THEN
        SET v_obstacle = FORMAT('%s takes its rows whole', v_text.id);
      ELSE
        CALL `{{ library }}.copy_function`(v_text.id, v_text.signature, v_body, v_copy_id);
        SET p_function_ids = ARRAY(
          SELECT IF(id = v_text.id, v_copy_id, id) FROM UNNEST(p_function_ids) AS id WITH OFFSET AS position
          ORDER BY position
        );
        SET v_is_named = TRUE;
      END IF;
    END WHILE;
  EXCEPTION WHEN ERROR THEN
    SET p_problem = FORMAT('%s Reading the shards apart failed: %s', v_faults.problem, LEFT(@@error.message, 500));
    RETURN;
  END;

  IF v_obstacle IS NULL AND NOT v_is_named THEN
    SET v_obstacle = 'the transform does not name it';
  END IF;
  -- That the latest shards have dropped a field is no accident that would pass, so the wildcard is taken as it is.
  IF v_obstacle IS NOT NULL AND NOT v_faults.is_current THEN
    SET p_problem = FORMAT('%s The run cannot read the shards apart, since %s.', v_faults.problem, v_obstacle);
  END IF;
END
