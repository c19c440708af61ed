/*
Internal: records the dates that failed. One that failed an assertion is not read again until an input or a definition
changes. Any other error may pass, and costs nothing, so its date is tried again by every run.
*/
{% import 'library/types.sql' as types %}
{% import 'library/rules/dates.sql' as dates %}
{% import 'library/state/locks.sql' as locks with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.record_failures`(
  p_flow {{ types.flow }}, p_lock {{ types.lock }}, p_observation {{ types.observation }},
  p_failures {{ types.findings }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_definitions STRING DEFAULT '';

  IF ARRAY_LENGTH(p_flow.options.assertions) > 0 THEN
    EXECUTE IMMEDIATE CONCAT('SELECT ', `{{ library }}.definitions_sql`(p_flow)) INTO v_definitions;
  END IF;
  {% call locks.locked('p_lock') %}
    EXECUTE IMMEDIATE CONCAT(
      FORMAT('MERGE `%s` AS kept', p_lock.state_id),
      '''
      USING (
        SELECT
          partition_date,
          failed.message,
          IF(
            failed.is_assertion,
            {{ dates.failure_key('partition_date', 'windows.versions', '@definitions', '@observation.built_with', '@options') }},
            NULL
          ) AS failure_key
        FROM (
          SELECT
            partition_date,
            STRING_AGG(f.message, ' ' ORDER BY f.message) AS message,
            LOGICAL_AND(f.code = 'assertion') AS is_assertion
          FROM UNNEST(@failures) AS f, UNNEST(f.dates) AS partition_date
          WHERE f.level = 'error'
          GROUP BY partition_date
        ) AS failed
        LEFT JOIN (
          SELECT partition_date, BIT_XOR(version) AS versions
          FROM `{{ library }}.source_windows`(@observation, @options)
          GROUP BY partition_date
        ) AS windows USING (partition_date)
      ) AS record
      ON kept.partition_date = record.partition_date
      WHEN MATCHED THEN UPDATE SET failure = record.message, failure_key = record.failure_key
      WHEN NOT MATCHED THEN
        INSERT (partition_date, failure, failure_key) VALUES (record.partition_date, record.message, record.failure_key)'''
    )
    USING p_failures AS failures, p_observation AS observation, v_definitions AS definitions, p_flow.options AS options;
  {% endcall %}
END
