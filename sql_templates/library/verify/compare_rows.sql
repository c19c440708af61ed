/*
Internal: compares the table, the transform's daily calls and its wider calls on the dates of a chunk, in one statement.
With `p_is_daily_only` it makes the daily calls alone, for their row counts and digests.
*/
{% import 'library/types.sql' as types %}
{% import 'library/verify/types.sql' as verify_types with context %}
{% import 'library/metadata/result_cache.sql' as result_cache %}
CREATE OR REPLACE PROCEDURE `{{ library }}.compare_rows`(
  p_flow {{ types.flow }}, p_layout {{ types.layout }}, p_readers {{ verify_types.readers }},
  p_chunk {{ verify_types.chunk }}, p_is_daily_only BOOL, OUT p_comparisons {{ verify_types.comparisons }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_dates ARRAY<DATE> DEFAULT ARRAY(SELECT d.date FROM UNNEST(p_chunk.dates) AS d ORDER BY d.date);
  DECLARE v_day STRING DEFAULT `{{ library }}.day_sql`(p_layout.date_column, p_layout.date_type);
  DECLARE v_wanted STRING DEFAULT `{{ library }}.dates_filter_sql`(p_layout.date_column, p_layout.date_type, v_dates);
  DECLARE v_rows_sql STRING DEFAULT (
    SELECT
      FORMAT(
        'SELECT side, partition_date, %s FROM (%s)',
        p_readers.of_transform,
        STRING_AGG(
          FORMAT(
            """SELECT %T AS side, %s AS partition_date, bqtools_call AS bqtools_row
            FROM `%s`(%T, %T) AS bqtools_call WHERE %s AND %s""",
            side, v_day, p_flow.transform_id, start_date, end_date,
            `{{ library }}.range_filter_sql`(p_layout.date_column, p_layout.date_type, start_date, end_date), v_wanted
          ),
          '\nUNION ALL '
        )
      )
    FROM (
      SELECT 'daily' AS side, one_date AS start_date, one_date AS end_date FROM UNNEST(v_dates) AS one_date
      UNION ALL
      SELECT 'wide' AS side, r.start_date, r.end_date FROM UNNEST(p_chunk.wide) AS r WHERE NOT p_is_daily_only
    )
  );

  IF NOT p_is_daily_only THEN
    SET v_rows_sql = FORMAT(
      "%s\nUNION ALL SELECT 'table', %s, %s FROM `%s` AS bqtools_row WHERE %s",
      v_rows_sql, v_day, p_readers.of_table, p_flow.destination_id, v_wanted
    );
  END IF;
  BEGIN
    EXECUTE IMMEDIATE CONCAT(
      'WITH read_rows AS (SELECT * FROM (', v_rows_sql, r""") WHERE {{ result_cache.bypass }}),
netted_rows AS (
{% include 'library/verify/steps/netted_rows.sql' %}

)
{% include 'library/verify/steps/differences.sql' %}"""
    )
    INTO p_comparisons
    USING p_readers.names AS names;
  EXCEPTION WHEN ERROR THEN
    RAISE USING MESSAGE = FORMAT('Comparing %s failed: %s', `{{ library }}.dates_text`(v_dates), @@error.message);
  END;
END
