/*
Internal: record dates that `export_claim_dates` gave out as delivered.

If another run has recorded a different version since, nobody knows which of the two arrived last, so the date stays
due.

- `p_sent`: objects with `day`, `version`, `row_count` and `location`.
*/
{% import 'library/ids.sql' as ids %}
CREATE OR REPLACE PROCEDURE `{{ library }}.export_record_dates`(p_destination_id STRING, p_output STRING, p_sent JSON)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_deliveries_id STRING DEFAULT {{ ids.own_table('p_destination_id', 'deliveries') }};

  -- Two runs can both claim a new date, because inserts never conflict. One of the two rows is kept.
  EXECUTE IMMEDIATE FORMAT("""
    MERGE `%s` AS kept
    USING (
      SELECT claimed.day, claimed.row_id, entry, JSON_VALUE(entry, '$.version') AS version
      FROM UNNEST(JSON_QUERY_ARRAY(@sent)) AS entry
      INNER JOIN (
        SELECT partition_date AS day, MIN(row_id) AS row_id FROM `%s` WHERE output = @output_name GROUP BY day
      ) AS claimed ON claimed.day = DATE(JSON_VALUE(entry, '$.day'))
    ) AS sent
      ON kept.output = @output_name AND kept.partition_date = sent.day
    WHEN MATCHED AND kept.row_id != sent.row_id THEN DELETE
    WHEN MATCHED THEN UPDATE SET
      version = IF(IFNULL(kept.version, sent.version) = sent.version, sent.version, NULL),
      row_count = CAST(JSON_VALUE(sent.entry, '$.row_count') AS INT64),
      location = JSON_VALUE(sent.entry, '$.location'),
      delivered_at = CURRENT_TIMESTAMP()""",
    v_deliveries_id, v_deliveries_id
  ) USING p_output AS output_name, p_sent AS sent;
END
