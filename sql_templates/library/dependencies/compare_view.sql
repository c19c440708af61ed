/*
Internal: reads the SQL of a view.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.compare_view`(
  p_view {{ types.dependency }}, OUT p_comparison {{ types.comparison }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_code {{ types.code }};

  -- If a table has taken its place, the name itself stands for what is no longer watched.
  EXECUTE IMMEDIATE FORMAT(
    '''SELECT `{{ library }}.read_code`(IFNULL(text, @instead), TRUE)
    FROM (SELECT MAX(view_definition) AS text FROM `%s`.INFORMATION_SCHEMA.VIEWS WHERE table_name = %T)''',
    {{ ids.dataset('p_view.id') }}, {{ ids.name('p_view.id') }}
  )
  INTO v_code
  USING FORMAT('`%s, which is no longer a view`', p_view.id) AS instead;

  SET p_comparison = STRUCT(
    p_view.dependency, v_code.content, CAST(NULL AS INT64) AS row_count, v_code.names, 0 AS bytes,
    CAST(NULL AS INT64) AS previous, CAST(NULL AS STRING) AS changed_dates
  );
END
