/*
Internal: runs assertions over the ranges that cover some dates. Offending rows belong to a date if they name one, in a
column called like the destination's partition column. Those that name none give a finding with all the dates and the
code `assertion_undated`. Only an assertion's first 20 dates get a finding of their own.

With no dates and no ranges, the assertions are those of a table or view, and take no arguments.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.run_assertions`(
  p_assertions {{ types.assertions }}, p_date_column STRING, p_dates ARRAY<DATE>, p_ranges {{ types.ranges }},
  OUT p_findings {{ types.findings }}, OUT p_is_sound BOOL
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_index, v_range INT64 DEFAULT 0;
  DECLARE v_assertion STRUCT<function_id STRING, is_fatal BOOL>;
  DECLARE v_calls STRING;
  DECLARE v_found {{ types.findings }};

  SET p_findings = [];
  SET p_is_sound = TRUE;
  WHILE v_index < ARRAY_LENGTH(p_assertions) DO
    SET v_assertion = p_assertions[OFFSET(v_index)];
    SET v_index = v_index + 1;

    -- A loop of plain expressions takes no job, where a subquery would.
    SET v_calls = '';
    SET v_range = 0;
    WHILE v_range < ARRAY_LENGTH(p_ranges) DO
      SET v_calls = FORMAT(
        '%s%sSELECT TO_JSON_STRING(bqtools_row) AS sample, %d AS range_number FROM `%s`(%T, %T) AS bqtools_row',
        v_calls, IF(v_range = 0, '', ' UNION ALL '), v_range, v_assertion.function_id,
        p_ranges[OFFSET(v_range)].start_date, p_ranges[OFFSET(v_range)].end_date
      );
      SET v_range = v_range + 1;
    END WHILE;
    IF v_calls = '' THEN
      SET v_calls = FORMAT(
        'SELECT TO_JSON_STRING(bqtools_row) AS sample, 0 AS range_number FROM `%s`() AS bqtools_row',
        v_assertion.function_id
      );
    END IF;

    BEGIN
      EXECUTE IMMEDIATE CONCAT(
        FORMAT(
          'WITH offending AS (SELECT *, SAFE_CAST(LEFT(JSON_VALUE(sample, %T), 10) AS DATE) AS named_date FROM (%s))\n',
          FORMAT(IF(REGEXP_CONTAINS(p_date_column, r'^\w+$'), '$.%s', '$."%s"'), IFNULL(p_date_column, 'none')),
          v_calls
        ),
        r"""{% include 'library/batches/steps/assertion_findings.sql' %}"""
      )
      INTO v_found
      USING v_assertion AS assertion, p_dates AS dates, p_ranges AS ranges;
    EXCEPTION WHEN ERROR THEN
      SET p_findings = [
        `{{ library }}.error_finding`(@@error.message, CONCAT('the assertion ', v_assertion.function_id), p_dates)
      ];
      SET p_is_sound = FALSE;
      RETURN;
    END;
    SET p_findings = ARRAY_CONCAT(p_findings, v_found);
    IF ARRAY_LENGTH(p_dates) > 0 AND LENGTH(TO_JSON_STRING(p_findings)) > 100000 THEN
      SET p_findings = `{{ library }}.fewer_findings`(p_findings);
    END IF;
    SET p_is_sound = p_is_sound AND NOT (v_assertion.is_fatal AND ARRAY_LENGTH(v_found) > 0);
  END WHILE;
END
