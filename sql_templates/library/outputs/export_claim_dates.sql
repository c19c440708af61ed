/*
Internal: find the dates that an output lacks, and mark them as under way.

A date is due when the version that the output has is not the one in the flow's state. A date that the output never had
is due only if it has rows. The mark outlives a crash, so a half-sent date is sent again even if it has become empty.
A table that is replaced whole counts as one date. What it sent as another kind of flow is left where it is.

- `p_resend`: take every date as due.
- `p_dry_run`: write nothing.
- `p_due`: `<date> <version> <rows>` for each date, oldest first, with `;` between. As JSON they would not fit.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/state/table.sql' as state %}
{% import 'library/whole/types.sql' as whole %}
CREATE OR REPLACE PROCEDURE `{{ library }}.export_claim_dates`(
  p_destination_id STRING, p_output STRING, p_resend BOOL, p_dry_run BOOL, OUT p_due STRING
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_state_id STRING DEFAULT {{ ids.own_table('p_destination_id', 'state') }};
  DECLARE v_deliveries_id STRING DEFAULT {{ ids.own_table('p_destination_id', 'deliveries') }};
  DECLARE v_deliveries STRING DEFAULT FORMAT('`%s`', v_deliveries_id);
  DECLARE v_description STRING DEFAULT FORMAT('What each output has of %s.', p_destination_id);
  DECLARE v_tables ARRAY<STRING>;
  DECLARE v_no_deliveries STRING DEFAULT """(
    SELECT
      '' AS output, CURRENT_DATE() AS partition_date, '' AS version, 0 AS row_count, '' AS location,
      CURRENT_TIMESTAMP() AS delivered_at, '' AS row_id
    LIMIT 0
  )""";

  SET p_due = '';
  EXECUTE IMMEDIATE FORMAT(
    'SELECT IFNULL(ARRAY_AGG(t.id), []) FROM UNNEST(%s) AS t', `{{ library }}.tables_sql`([v_state_id, v_deliveries_id])
  )
  INTO v_tables;
  IF v_state_id NOT IN UNNEST(v_tables) THEN
    RETURN;
  END IF;

  IF v_deliveries_id NOT IN UNNEST(v_tables) THEN
    IF p_dry_run THEN
      SET v_deliveries = v_no_deliveries;
    ELSE
      CALL `{{ library }}.create_if_missing`(
        v_deliveries_id,
        CONCAT("DEFAULT COLLATE '' ", {{ state.own_options('v_description', format=1) }}, ' AS ', v_no_deliveries)
      );
    END IF;
  END IF;

  EXECUTE IMMEDIATE FORMAT("""
    WITH state AS (%s),
    whole_table AS (
      SELECT whole_build.* FROM state WHERE whole_build.built_at IS NOT NULL AND source_id IS NULL
    ),
    built AS (
      SELECT
        partition_date, row_count, CAST(UNIX_MICROS(recorded_at) AS STRING) AS version,
        row_count > 0 AND found_rows = 0 AS has_vanished
      FROM state
      WHERE partition_date IS NOT NULL AND built_at IS NOT NULL
      UNION ALL
      SELECT {{ whole.output_date }}, row_count, CAST(UNIX_MICROS(changed_at) AS STRING), FALSE FROM whole_table
    ),
    sent AS (
      SELECT DISTINCT partition_date, version
      FROM %s
      WHERE
        output = @output_name
        AND (partition_date = {{ whole.output_date }}) = EXISTS(SELECT 1 FROM whole_table)
    ),
    changed AS (
      -- A date that a full rebuild took out of the state has the version 0.
      SELECT DISTINCT
        COALESCE(built.partition_date, sent.partition_date) AS day,
        IFNULL(built.version, '0') AS version,
        IFNULL(built.row_count, 0) AS row_count
      FROM built
      FULL JOIN sent ON built.partition_date = sent.partition_date
      WHERE (sent.partition_date IS NOT NULL OR built.row_count > 0
          OR built.partition_date = {{ whole.output_date }})
        -- The table has lost it, as by its expiry, so the output may have the last copy.
        AND built.has_vanished IS NOT TRUE
        AND (@resend OR sent.version IS DISTINCT FROM IFNULL(built.version, '0'))
    )
    SELECT IFNULL(STRING_AGG(FORMAT('%%t %%s %%d', day, version, row_count), ';' ORDER BY day), '') FROM changed""",
    {{ state.any_format('v_state_id', whole.columns) }}, v_deliveries
  ) INTO p_due USING p_output AS output_name, p_resend AS resend;

  IF NOT p_dry_run AND p_due != '' THEN
    EXECUTE IMMEDIATE FORMAT("""
      MERGE %s AS kept
      USING (SELECT CAST(LEFT(line, 10) AS DATE) AS day FROM UNNEST(SPLIT(@due, ';')) AS line) AS claimed
        ON kept.output = @output_name AND kept.partition_date = claimed.day
      WHEN MATCHED THEN UPDATE SET version = NULL
      WHEN NOT MATCHED THEN
        INSERT (output, partition_date, row_id) VALUES (@output_name, claimed.day, GENERATE_UUID())""",
      v_deliveries
    ) USING p_output AS output_name, p_due AS due;
  END IF;
END
