/*
Internal: creates a table function beside another, with another body, and gives its id. The name follows the content,
so runs that overlap cannot change each other's. A new copy removes those of the same function that are two days old.
*/
{% import 'library/ids.sql' as ids %}
CREATE OR REPLACE PROCEDURE `{{ library }}.copy_function`(
  p_id STRING, p_signature STRING, p_body STRING, OUT p_copy_id STRING
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_dataset_id STRING DEFAULT {{ ids.dataset('p_id') }};
  DECLARE v_stem STRING DEFAULT CONCAT('{{ own_prefix }}mended_', LEFT({{ ids.name('p_id') }}, 200), '_');
  DECLARE v_name STRING DEFAULT CONCAT(v_stem, LEFT(TO_HEX(MD5(CONCAT(p_signature, p_body))), 12));
  DECLARE v_exists BOOL;
  DECLARE v_old_names ARRAY<STRING>;
  DECLARE v_index INT64 DEFAULT 0;

  SET p_copy_id = CONCAT(v_dataset_id, '.', v_name);
  EXECUTE IMMEDIATE FORMAT(
    '''SELECT
      COUNTIF(routine_name = @name) > 0,
      ARRAY_AGG(IF(created < TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 2 DAY), routine_name, NULL) IGNORE NULLS)
    FROM `%s`.INFORMATION_SCHEMA.ROUTINES
    WHERE STARTS_WITH(routine_name, %T) AND LENGTH(routine_name) = LENGTH(@name)''',
    v_dataset_id, v_stem
  )
  INTO v_exists, v_old_names
  USING v_name AS name;
  IF v_exists THEN
    RETURN;
  END IF;

  EXECUTE IMMEDIATE FORMAT(
    'CREATE TABLE FUNCTION IF NOT EXISTS `%s`%s OPTIONS (description = %T) AS %s',
    p_copy_id, p_signature,
    FORMAT('%s, as a run reads it while a wildcard has the wrong schema. Safe to remove between runs.', p_id), p_body
  );
  WHILE v_index < ARRAY_LENGTH(v_old_names) DO
    EXECUTE IMMEDIATE FORMAT('DROP TABLE FUNCTION IF EXISTS `%s.%s`', v_dataset_id, v_old_names[OFFSET(v_index)]);
    SET v_index = v_index + 1;
  END WHILE;
END
