/*
Internal: finds why a table's old rows must stay after all, given its new ones in `p_table_id`. Under a risk, a
temporary table has the hashes of the old ones, and each must be among the new. Where an input cannot be counted, it is
enough that half as many are left.
*/
{% import 'library/types.sql' as types %}
{% import 'library/whole/types.sql' as whole %}
CREATE OR REPLACE PROCEDURE `{{ library }}.guard_rows`(
  p_flow {{ types.flow }}, p_job {{ whole.job }}, p_table_id STRING, p_rows INT64, p_has_moved BOOL,
  OUT p_findings {{ types.findings }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_census {{ whole.census }};
  DECLARE v_lost_rows INT64;
  DECLARE v_doubt, v_lost_ids STRING;

  SET p_findings = [];
  IF p_flow.options.decision = 'rebuild' OR '*' IN UNNEST(p_flow.options.allow_history_loss) THEN
    RETURN;
  END IF;

  IF p_job.risk IS NOT NULL THEN
    EXECUTE IMMEDIATE FORMAT(
      '''SELECT IFNULL(SUM(GREATEST(was.row_count - IFNULL(now.row_count, 0), 0)), 0)
      FROM _SESSION.bqtools_old_rows AS was
      LEFT JOIN (SELECT row_hash, COUNT(*) AS row_count FROM (%s) GROUP BY row_hash) AS now USING (row_hash)''',
      `{{ library }}.hashed_rows_sql`(
        p_table_id, p_job.shape.layout.columns, p_job.shape.existing.columns, p_job.shape.new_filter
      )
    )
    INTO v_lost_rows;
    IF v_lost_rows > 0 THEN
      SET v_doubt = FORMAT('a refresh would drop or change %d of them, and %s', v_lost_rows, p_job.risk);
    END IF;
  ELSEIF p_job.plan.is_blind AND 2 * p_rows < p_job.old_rows THEN
    SET v_doubt = FORMAT(
      'a refresh would leave %d of %d, and an input that cannot be watched may have been emptied (%s)',
      p_rows, p_job.old_rows, 'if that never matters, set allow_history_loss to true'
    );
  ELSEIF p_has_moved AND p_job.old_rows > 0 THEN
    CALL `{{ library }}.take_census`(p_flow, p_job.census, v_census, v_lost_ids);
  END IF;

  IF v_doubt IS NOT NULL THEN
    SET p_findings = [
      `{{ library }}.whole_finding`(IF(p_flow.options.decision = 'keep_history', 'held', 'in_doubt'), v_doubt)
    ];
  ELSEIF v_lost_ids IS NOT NULL THEN
    SET p_findings = [`{{ library }}.whole_finding`('source_shrank', v_lost_ids)];
  END IF;
END
