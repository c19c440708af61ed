/*
Internal: looks at what the flows watch, and logs those that need no run as idle. `p_skipped` has their positions.

A flow is skipped if its last watch is of a run that found nothing to do, all that it watches is as it was just before
that run, and no flow before it that it reads is going to run.
*/
{% import 'library/chain/types.sql' as chain %}
CREATE OR REPLACE PROCEDURE `{{ library }}.skip_idle_flows`(
  p_calls {{ chain.calls }}, p_watches_id STRING, OUT p_looks {{ chain.looks }}, OUT p_skipped ARRAY<INT64>
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_started_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP();
  DECLARE v_bytes_before INT64 DEFAULT IFNULL(@@script.bytes_billed, 0);
  DECLARE v_records {{ chain.records }};
  DECLARE v_queries STRUCT<free_sql STRING, billed_sql STRING>;
  DECLARE v_free_versions {{ chain.versions }};
  DECLARE v_position INT64 DEFAULT 0;
  DECLARE v_woken ARRAY<INT64> DEFAULT [];

  EXECUTE IMMEDIATE FORMAT(
    '''SELECT records, `{{ library }}.versions_sql`(records)
    FROM (
      SELECT ARRAY_AGG(STRUCT(c.destination_id, c.entry_hash, w.fingerprint, w.watch) ORDER BY position) AS records
      FROM UNNEST(@calls) AS c WITH OFFSET AS position
      LEFT JOIN (
        SELECT * FROM `%s`
        QUALIFY ROW_NUMBER() OVER (PARTITION BY destination_id ORDER BY noted_at DESC) = 1
      ) AS w ON c.destination_id = w.destination_id
    )''',
    p_watches_id
  )
  INTO v_records, v_queries
  USING p_calls AS calls;

  EXECUTE IMMEDIATE CONCAT('SELECT ', v_queries.free_sql) INTO v_free_versions;
  EXECUTE IMMEDIATE CONCAT(
    'WITH versions AS (SELECT v.* FROM UNNEST(ARRAY_CONCAT(@free_versions, ', v_queries.billed_sql, ')) AS v)\n',
    r"""SELECT looks FROM ({% include 'library/chain/steps/looks.sql' %})"""
  )
  INTO p_looks
  USING v_records AS records, v_free_versions AS free_versions;

  SET p_skipped = [];
  WHILE v_position < ARRAY_LENGTH(p_looks) DO
    IF p_looks[OFFSET(v_position)].is_idle AND v_position NOT IN UNNEST(v_woken) THEN
      SET p_skipped = ARRAY_CONCAT(p_skipped, [v_position]);
    ELSE
      SET v_woken = ARRAY_CONCAT(v_woken, p_looks[OFFSET(v_position)].readers);
    END IF;
    SET v_position = v_position + 1;
  END WHILE;

  IF ARRAY_LENGTH(p_skipped) > 0 THEN
    CALL `{{ library }}.log_skipped_flows`(
      v_records, p_skipped, v_started_at, @@script.bytes_billed - v_bytes_before
    );
  END IF;
END
