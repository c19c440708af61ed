/*
Export to Cloud Storage the dates of a flow's table that changed since the last export to the same place.

`EXPORT DATA` never deletes files, so each export of a date gets a new folder, `<url>/dt=<date>/run=<time>_<id>/`. The
table `bqtools_deliveries_<table>` names each date's current folder in its column `location`. A table that is replaced
whole goes to `<url>/run=<time>_<id>/` whenever its rows have changed.

- `destination_table_id`: a table that `run_flow` or `refresh_table` builds.
- `url`: a folder, as `gs://bucket/path`.
- `file_format`: `jsonl` or `parquet`.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
{% import 'library/tables/types.sql' as table_types %}
{% import 'library/whole/types.sql' as whole %}
CREATE OR REPLACE PROCEDURE `{{ library }}.export_changed_dates`(
  destination_table_id STRING, url STRING, file_format STRING
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_table_id STRING DEFAULT {{ ids.checked('destination_table_id', 'destination_table_id') }};
  DECLARE v_format STRING DEFAULT LOWER(file_format);
  DECLARE v_output STRING DEFAULT FORMAT('export to %s/ as %s', RTRIM(url, '/'), v_format);
  DECLARE v_run STRING
  DEFAULT FORMAT_TIMESTAMP('%Y%m%dT%H%M%S_', CURRENT_TIMESTAMP(), 'UTC') || LEFT(GENERATE_UUID(), 8);
  DECLARE v_due STRING;
  DECLARE v_entry ARRAY<STRING>;
  DECLARE v_sent ARRAY<JSON> DEFAULT [];
  DECLARE v_done, v_count INT64 DEFAULT 0;
  DECLARE v_layout {{ types.layout }};
  DECLARE v_date DATE;
  DECLARE v_storage {{ table_types.storage }};
  DECLARE v_is_whole BOOL;
  DECLARE v_folder, v_replacements STRING;

  IF NOT IFNULL(REGEXP_CONTAINS(url, r'^gs://[^/*][^*]*$'), FALSE) THEN
    RAISE USING MESSAGE = FORMAT('url is %T. Write a Cloud Storage folder as gs://bucket/path, without *.', url);
  ELSEIF IFNULL(v_format, '') NOT IN ('jsonl', 'parquet') THEN
    RAISE USING MESSAGE = FORMAT('file_format is %T. Use jsonl or parquet.', file_format);
  END IF;

  CALL `{{ library }}.export_claim_dates`(v_table_id, v_output, FALSE, FALSE, v_due);
  IF v_due = '' THEN
    RETURN;
  END IF;
  SET v_count = ARRAY_LENGTH(SPLIT(v_due, ';'));

  CALL `{{ library }}.describe_table`(v_table_id, v_layout);
  SET v_is_whole = CAST(LEFT(v_due, 10) AS DATE) = {{ whole.output_date }};
  IF v_is_whole THEN
    CALL `{{ library }}.describe_storage`(v_table_id, v_storage);
  ELSEIF v_layout.date_column IS NULL THEN
    RAISE USING MESSAGE = FORMAT('%s is missing, or not partitioned by day. Run its flow first.', v_table_id);
  END IF;
  -- BigQuery cannot export a JSON column to Parquet.
  SET v_replacements = (
    SELECT
      STRING_AGG(FORMAT('TO_JSON_STRING(%s) AS %s', `{{ library }}.quoted`(c.name), `{{ library }}.quoted`(c.name)))
    FROM UNNEST(v_layout.columns) AS c
    WHERE c.data_type = 'JSON' AND v_format = 'parquet'
  );

  WHILE v_done < v_count DO
    SET v_entry = SPLIT(SPLIT(v_due, ';')[OFFSET(v_done)], ' ');
    SET v_date = CAST(v_entry[OFFSET(0)] AS DATE);
    SET v_folder = FORMAT('%s/%srun=%s/', RTRIM(url, '/'), IF(v_is_whole, '', FORMAT('dt=%t/', v_date)), v_run);
    EXECUTE IMMEDIATE FORMAT(
      'EXPORT DATA OPTIONS (uri = %T, format = %T, overwrite = TRUE) AS SELECT *%s FROM `%s` WHERE %s',
      CONCAT(v_folder, 'part-*.', v_format),
      IF(v_format = 'jsonl', 'JSON', 'PARQUET'),
      IFNULL(CONCAT(' REPLACE (', v_replacements, ')'), ''),
      v_table_id,
      IF(
        v_is_whole,
        `{{ library }}.all_partitions_sql`(v_storage),
        `{{ library }}.date_filter_sql`(IFNULL(v_layout.date_column, 'none'), v_layout.date_type, v_date, v_date)
      )
    );
    SET v_sent = ARRAY_CONCAT(
      v_sent,
      [TO_JSON(
        STRUCT(v_date AS day, v_entry[OFFSET(1)] AS version, v_entry[OFFSET(2)] AS row_count, v_folder AS location)
      )]
    );
    SET v_done = v_done + 1;

    -- Recording is a billed statement, so it covers many dates.
    IF ARRAY_LENGTH(v_sent) = 50 OR v_done = v_count THEN
      CALL `{{ library }}.export_record_dates`(v_table_id, v_output, TO_JSON(v_sent));
      SET v_sent = [];
    END IF;
  END WHILE;
END
