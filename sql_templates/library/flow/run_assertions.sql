/*
Internal: runs assertions over a range of dates. A finding has a date if the offending rows name one in the range, in a
column called like the destination's partition column. Only the first 100 carry a sample, as a variable holds 1 MB.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.run_assertions`(
  p_assertions {{ types.assertions }}, p_date_column STRING, p_start DATE, p_end DATE,
  OUT p_findings {{ types.findings }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_index INT64 DEFAULT 0;
  DECLARE v_assertion STRUCT<function_id STRING, is_fatal BOOL>;
  DECLARE v_found {{ types.findings }};

  SET p_findings = [];
  WHILE v_index < ARRAY_LENGTH(p_assertions) DO
    SET v_assertion = p_assertions[OFFSET(v_index)];
    SET v_index = v_index + 1;
    EXECUTE IMMEDIATE FORMAT(
      '''SELECT ARRAY(
        SELECT AS STRUCT
          partition_date,
          @is_fatal AS is_fatal,
          CONCAT(
            'The assertion ', @name, ' returned ', CAST(COUNT(*) AS STRING), IF(COUNT(*) = 1, ' row', ' rows'), ' for ',
            IFNULL(CAST(partition_date AS STRING), @dates),
            IF(ROW_NUMBER() OVER (ORDER BY partition_date) <= 100, CONCAT(', such as ', LEFT(MIN(sample), 1000)), ''),
            '.'
          ) AS message
        FROM (
          SELECT sample, IF(named_date BETWEEN @start_date AND @end_date, named_date, NULL) AS partition_date
          FROM (
            SELECT sample, SAFE_CAST(LEFT(JSON_VALUE(sample, %T), 10) AS DATE) AS named_date
            FROM (SELECT TO_JSON_STRING(bqtools_row) AS sample FROM %s AS bqtools_row)
          )
        )
        GROUP BY partition_date
        ORDER BY partition_date
      )''',
      FORMAT(IF(REGEXP_CONTAINS(p_date_column, r'^\w+$'), '$.%s', '$."%s"'), p_date_column),
      `{{ library }}.call_sql`(v_assertion.function_id, p_start, p_end)
    )
    INTO v_found
    USING
      v_assertion.is_fatal AS is_fatal, v_assertion.function_id AS name, p_start AS start_date, p_end AS end_date,
      IF(p_start = p_end, FORMAT('%t', p_start), FORMAT('%t to %t', p_start, p_end)) AS dates;
    SET p_findings = ARRAY_CONCAT(p_findings, v_found);
  END WHILE;
END
