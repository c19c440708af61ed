/*
Internal: why a date is to be built, `held` or `failing` if it must not be, or NULL if there is nothing to do.

- `p_facts`: what is known of the date. `row_count` is what the destination holds now.
- `p_run`: what is known of the whole flow. `has_source` is false while the source is empty.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.date_reason`(
  p_date DATE,
  p_facts STRUCT<
    record {{ types.record }}, row_count INT64, is_changed BOOL, is_held BOOL, is_streaming BOOL,
    has_failed BOOL, would_fail_again BOOL
  >,
  p_run STRUCT<
    now TIMESTAMP, has_source BOOL, revision STRING, created_at TIMESTAMP, expired_through DATE, lower_bound DATE,
    last_built DATE
  >,
  p_options {{ types.options }}
)
RETURNS STRING
AS (
  CASE
    WHEN p_date < p_options.earliest_date OR p_date > p_options.latest_date THEN NULL
    WHEN p_options.execution_mode = 'date_range' AND (p_date < p_options.start_date OR p_date > p_options.end_date)
      THEN NULL
    WHEN p_date <= p_run.expired_through AND p_facts.row_count = 0 THEN NULL
    WHEN NOT p_run.has_source THEN IF(p_facts.row_count > 0, 'held', NULL)
    WHEN p_facts.is_held AND NOT p_options.allow_history_loss THEN 'held'
    WHEN p_options.execution_mode != 'incremental' THEN p_options.execution_mode
    WHEN p_facts.would_fail_again THEN IF(p_facts.is_streaming, 'streaming', 'failing')
    WHEN p_facts.has_failed THEN 'retry'
    WHEN p_facts.record.built_at IS NULL THEN IF(p_date < p_run.lower_bound, NULL, 'new')
    WHEN (p_facts.record.row_count > 0) != (p_facts.row_count > 0) THEN 'missing'
    WHEN p_facts.row_count > 0 AND p_facts.record.recorded_at < p_run.created_at THEN 'missing'
    WHEN p_facts.record.is_stale THEN 'stale'
    WHEN p_facts.is_changed THEN 'changed'
    WHEN p_options.on_transform_change = 'rebuild' AND p_facts.record.revision != p_run.revision THEN 'transform'
    WHEN p_facts.is_streaming THEN 'streaming'
    WHEN DATE_DIFF(p_run.last_built, p_date, DAY) BETWEEN 0 AND p_options.replace_additional_date_partitions - 1
      THEN 'additional'
    WHEN
      `{{ library }}.is_settled_at`(p_date, p_run.now, p_options.settle_after_days, p_options.time_zone)
      AND NOT `{{ library }}.is_settled_at`(
        p_date, p_facts.record.built_at, p_options.settle_after_days, p_options.time_zone
      )
      THEN 'settle'
  END
)
OPTIONS (description = {{ description | literal }})
