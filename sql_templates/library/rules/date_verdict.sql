/*
Internal: why a date is to be built, or why it must not be, or NULL if there is nothing to say of it.

- `p_facts.hold`: `held` if its rows came from an input that is lost, `in_doubt` if that waits for a decision, and
  `lifted` if the options let it be rebuilt all the same.
- `p_facts.failure`: `same` if it would fail its assertion again, `other` if it might not, `error` for any other cause.
- `p_facts.present_rows`: what the destination holds now, where `recorded_rows` is what the last build wrote.
- `p_facts.rebuild`: what `rebuild_verdict` says. It comes last, since a date that is due anyway needs no budget.
*/
{% import 'library/types.sql' as types %}
{% import 'library/rules/dates.sql' as dates %}
CREATE OR REPLACE FUNCTION `{{ library }}.date_verdict`(
  p_date DATE,
  p_facts STRUCT<
    built_at TIMESTAMP, rebuild STRING, recorded_rows INT64, present_rows INT64, has_own_input BOOL, is_changed BOOL,
    is_streaming BOOL, stale_reason STRING, hold STRING, failure STRING
  >,
  p_run STRUCT<now TIMESTAMP, expired_through DATE, lower_bound DATE, last_built DATE, source_is_empty BOOL>,
  p_options {{ types.options }}
)
RETURNS STRING
AS (
  CASE
    WHEN p_date <= p_run.expired_through AND p_facts.present_rows = 0
      THEN IF(p_facts.has_own_input OR p_facts.recorded_rows > 0, 'expired', NULL)
    WHEN p_facts.hold = 'in_doubt' AND p_options.decision = 'rebuild' AND NOT p_run.source_is_empty THEN 'decided'
    WHEN p_facts.hold = 'in_doubt' THEN IF(p_facts.present_rows = 0, 'history_gone', 'in_doubt')
    WHEN p_facts.hold = 'held' OR p_facts.rebuild = 'held' THEN 'held'
    WHEN p_facts.rebuild = 'lookup_shrank' THEN IF(p_options.decision = 'rebuild', 'decided', 'lookup_shrank')
    WHEN p_options.execution_mode != 'incremental' THEN p_options.execution_mode

    WHEN p_facts.failure = 'same' THEN IF(p_facts.is_streaming, 'streaming', 'failing')
    WHEN p_facts.failure IS NOT NULL THEN 'retry'
    WHEN p_facts.recorded_rows > 0 AND p_facts.present_rows = 0 AND p_facts.stale_reason IS NULL THEN 'missing'
    WHEN p_facts.stale_reason IS NOT NULL THEN p_facts.stale_reason
    WHEN p_facts.built_at IS NULL AND p_date < p_run.lower_bound THEN IF(p_facts.has_own_input, 'below_bound', NULL)
    WHEN p_facts.built_at IS NULL THEN 'new'
    WHEN p_facts.is_changed THEN 'changed'
    WHEN p_facts.present_rows > p_facts.recorded_rows AND p_options.decision = 'rebuild' THEN 'decided'
    WHEN p_facts.is_streaming THEN 'streaming'
    WHEN DATE_DIFF(p_run.last_built, p_date, DAY) BETWEEN 0 AND p_options.replace_additional_date_partitions - 1
      THEN 'additional'
    WHEN
      {{ dates.is_settled('p_date', 'p_run.now', 'p_options') }}
      AND NOT {{ dates.is_settled('p_date', 'p_facts.built_at', 'p_options') }}
      THEN 'settle'
    WHEN p_facts.rebuild IN ('transform', 'lookup') THEN p_facts.rebuild
    WHEN p_facts.hold = 'lifted' THEN 'held'
    ELSE p_facts.rebuild
  END
)
OPTIONS (description = {{ description | literal }})
