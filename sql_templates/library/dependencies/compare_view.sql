/*
Internal: reads the SQL of a view. That of a materialized view is listed only in its DDL.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.compare_view`(
  p_view {{ types.dependency }}, OUT p_comparison {{ types.comparison }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_code {{ types.code }};
  DECLARE v_is_plain BOOL;

  EXECUTE IMMEDIATE FORMAT(
    '''SELECT `{{ library }}.read_code`(IFNULL(text, ''), TRUE), text IS NOT NULL
    FROM (SELECT MAX(view_definition) AS text FROM `%s`.INFORMATION_SCHEMA.VIEWS WHERE table_name = %T)''',
    {{ ids.dataset('p_view.id') }}, {{ ids.name('p_view.id') }}
  )
  INTO v_code, v_is_plain;

  IF NOT v_is_plain THEN
    -- If a table has taken its place, the name itself stands for what is no longer watched.
    EXECUTE IMMEDIATE FORMAT(
      r'''SELECT `{{ library }}.read_code`(COALESCE(REGEXP_EXTRACT(text, r'(?s)\nAS\s(.*)'), text, @instead), TRUE)
      FROM (
        SELECT MAX(ddl) AS text FROM `%s`.INFORMATION_SCHEMA.TABLES
        WHERE table_name = %T AND table_type = 'MATERIALIZED VIEW'
      )''',
      {{ ids.dataset('p_view.id') }}, {{ ids.name('p_view.id') }}
    )
    INTO v_code
    USING FORMAT('`%s, which is no longer a view`', p_view.id) AS instead;
  END IF;

  SET p_comparison = STRUCT(
    p_view.dependency, v_code.content, CAST(NULL AS INT64) AS row_count, v_code.names, 0 AS bytes,
    CAST(NULL AS INT64) AS previous, CAST(NULL AS STRING) AS changed_dates
  );
END
