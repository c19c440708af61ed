/*
Internal: records dates as built, inside the caller's transaction. With a NULL revision they are adopted, which never
overwrites the record of a date that a run has built.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.record_dates`(
  p_state_id STRING, p_built {{ types.built_dates }}, p_source_dates {{ types.source_dates }},
  p_options {{ types.options }}, p_revision STRING
)
OPTIONS (description = {{ description | literal }})
BEGIN
  EXECUTE IMMEDIATE FORMAT(
    '''MERGE `%s` AS s
    USING (SELECT * FROM `{{ library }}.date_records`(@built, @source_dates, @lookback, @lookahead, @revision)) AS r
    ON s.partition_date = r.partition_date
    WHEN MATCHED AND (r.revision IS NOT NULL OR s.revision IS NULL) THEN
      UPDATE SET
        inputs = r.inputs, row_count = r.row_count, built_at = r.built_at, recorded_at = r.recorded_at,
        revision = r.revision, is_stale = r.is_stale, failure = NULL, failure_key = NULL
    WHEN NOT MATCHED THEN
      INSERT (partition_date, inputs, row_count, built_at, recorded_at, revision, is_stale)
      VALUES (r.partition_date, r.inputs, r.row_count, r.built_at, r.recorded_at, r.revision, r.is_stale)''',
    p_state_id
  )
  USING
    p_built AS built, p_source_dates AS source_dates, p_options.lookback_days AS lookback,
    p_options.lookahead_days AS lookahead, p_revision AS revision;
END
