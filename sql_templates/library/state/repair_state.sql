/*
Internal: leaves a state table with one lock row and one record a date, the newest. A backup that was restored by INSERT
doubles them, and TRUNCATE takes the lock row. The new writer voids any plan that was made before.
*/
CREATE OR REPLACE PROCEDURE `{{ library }}.repair_state`(p_state_id STRING)
OPTIONS (description = {{ description | literal }})
BEGIN
  EXECUTE IMMEDIATE FORMAT("INSERT INTO `%s` (format_version) VALUES (1)", p_state_id);
  EXECUTE IMMEDIATE FORMAT(
    r'''MERGE `%s` AS kept
    USING (
      SELECT * REPLACE (
        IF(partition_date IS NULL, CONCAT('a repair at ', CAST(CURRENT_TIMESTAMP() AS STRING)), NULL) AS writer
      )
      FROM `%s` AS found
      QUALIFY ROW_NUMBER() OVER (
        PARTITION BY found.partition_date
        ORDER BY found.recorded_at DESC, found.format_version DESC, REGEXP_EXTRACT(found.writer, r' at (.*)') DESC
      ) = 1
    ) AS sound
    ON FALSE
    WHEN NOT MATCHED BY SOURCE THEN DELETE
    WHEN NOT MATCHED THEN INSERT ROW''',
    p_state_id, p_state_id
  );
END
