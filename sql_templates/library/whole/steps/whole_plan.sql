{% import 'library/whole/types.sql' as whole with context %}
-- The plan. Its `attempt` is the one that the run is about to make, and its `notes` are for a run that makes none.
-- What the last attempt found is repeated until there is another.
SELECT plan, `{{ library }}.whole_report`(plan.reason, plan.price, plan.findings) AS report
FROM (
  SELECT
    STRUCT(
      reason,
      price,
      ARRAY_CONCAT(
        IF(reason IS NULL AND NOT needs_check, standing_findings, []),
        `{{ library }}.dependency_findings`(NULL, edited_ids, unlisted_names),
        ARRAY(
          SELECT `{{ library }}.whole_finding`(said.code, said.more)
          FROM
            UNNEST([
              STRUCT('failing' AS code, IF(due IS NULL AND tried.refusal = 'assertion', '', NULL) AS more),
              STRUCT('over_budget' AS code, IF(is_refused, FORMAT('%.3f', price / 1e9), NULL) AS more),
              STRUCT('pending' AS code, IF(must_wait, FORMAT('%.3f', spent_bytes / 1e9), NULL) AS more),
              STRUCT('unwatched' AS code, undeclared_names AS more),
              STRUCT('unversioned' AS code, unversioned_ids AS more)
            ]) AS said WITH OFFSET AS position
          WHERE said.more IS NOT NULL
          ORDER BY position
        ),
        ARRAY(
          SELECT `{{ library }}.whole_finding`('unproved', caveat)
          FROM UNNEST(@flow.options.caveats) AS caveat
          WHERE @flow.options.dry_run
          ORDER BY caveat
        )
      ) AS findings,
      ARRAY(SELECT dependency FROM touched_inputs WHERE is_worth_reading) AS touched,
      ARRAY(SELECT by_version FROM touched_inputs WHERE NOT is_worth_reading) AS unread,
      built_with,
      COALESCE(unversioned_ids, undeclared_names, unlisted_names) IS NOT NULL AS is_blind,
      unprobed,
      has_compared OR is_kept_now OR @table_condition = 'touched' AS has_news,
      due IS NOT NULL AND NOT is_measured
      AND EXISTS(SELECT 1 FROM UNNEST(`{{ library }}.input_tables`(@flow)) AS i WHERE i.days IS NOT NULL)
        AS is_overpriced,
      needs_check,
      {{ whole.value_of(
        whole.attempt_fields, hashes='hashes', pulses='pulses', checks='@checks', input_bytes='lookup_bytes',
        table_modified_at='@destination.modified_at'
      ) | indent(6) }} AS attempt,
      STRUCT(
        {{ whole.value_of(
          whole.attempt_fields, 'tried', refusal="IF(is_kept_now, 'held', tried.refusal)", findings='standing_findings'
        ) | indent(8) }} AS whole_attempt,
        @memory.build AS whole_build,
        IF(@table_condition = 'touched', {{ whole.seen_of('@destination') }}, @memory.seen) AS whole_seen,
        contents,
        spending
      ) AS notes
    ) AS plan
  FROM (
    SELECT
      *,
      IF(is_refused OR must_wait, NULL, due) AS reason,
      due IS NULL AND tried.refusal IS NULL AND tried.hashes.assertions != hashes.assertions AS needs_check,
      IF(is_kept_now, [`{{ library }}.whole_finding`('held', '')], IFNULL(tried.findings, [])) AS standing_findings
    FROM (
      SELECT *, IFNULL(tried.refusal = 'in_doubt' AND @flow.options.decision = 'keep_history', FALSE) AS is_kept_now
      FROM whole_verdict
    )
  )
)
