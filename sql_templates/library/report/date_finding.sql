/*
Internal: what to tell the caller of some dates, by its code. `p_more` is the messages on record for dates that are
failing, and the price of those that wait for a rebuild.
*/
{% import 'library/types.sql' as types %}
{% set decide = "Settle it with the option decision: keep_history or rebuild (--keep-history, --rebuild)." %}
CREATE OR REPLACE FUNCTION `{{ library }}.date_finding`(p_code STRING, p_dates ARRAY<DATE>, p_more STRING)
RETURNS {{ types.finding }}
AS (
  STRUCT(
    p_code AS code,
    CASE
      WHEN p_code IN ('failing', 'untried', 'over_rebuild_budget') THEN 'error'
      WHEN p_code IN ('in_doubt', 'history_gone', 'gained_rows', 'lookup_shrank', 'kept_before') THEN 'decision'
      WHEN p_code IN ('first_loss', 'below_bound', 'source_shrank', 'nothing_written', 'awaits_upstream') THEN 'warning'
      WHEN p_code IN ('awaits_previous', 'previous_gone') THEN 'warning'
      ELSE 'note'
    END AS level,
    p_dates AS dates,
    REPLACE(
      CASE p_code
        WHEN 'failing' THEN CONCAT(p_more, '\nNot tried again until an input or a definition changes: <dates>.')
        WHEN 'held'
          THEN 'Held, since a source or lookup no longer has all that they were built from: <dates>.'
          || ' To replace them all the same, run a date_range with allow_history_loss.'
        WHEN 'first_loss'
          THEN 'The source no longer has its oldest dates, and the table keeps what was built from them: <dates>.'
          || ' Later ones will be held without a warning. To replace one, run a date_range with allow_history_loss.'
        WHEN 'in_doubt'
          THEN 'Held in doubt: <dates>. The source has lost rows that they were built from, perhaps on purpose, or has'
          || ' changed since. {{ decide }} If the losses of a source never matter, list it in allow_history_loss.'
        WHEN 'history_gone'
          THEN 'The table has lost rows that the source no longer has: <dates>. Restore them by time travel or from a'
          || ' backup. {{ decide }}'
        WHEN 'gained_rows'
          THEN 'Rows were added by hand: <dates>. {{ decide }} A date that is held can only be kept.'
        WHEN 'deleted_rows'
          THEN 'Rows were deleted by hand or have expired, and stay away until their date is rebuilt: <dates>.'
          || ' A date_range rebuilds those that are not held.'
        WHEN 'expired'
          THEN "Past the table's partition expiry: <dates>. To build them, raise partition_expiration_days."
        WHEN 'below_bound'
          THEN FORMAT('Source dates below the lower bound, which were never built (%d): ', ARRAY_LENGTH(p_dates))
          || '<dates>. To build them, run them as a date_range; to leave them out, set earliest_date.'
        WHEN 'pending'
          THEN 'Due, but over max_dates_per_run, or what is left of max_rebuild_gb for 24 hours: <dates>.'
          || ' Later runs build them.'
        WHEN 'over_rebuild_budget'
          THEN 'Built before a definition or lookup changed: <dates>. Rebuilding them reads ' || p_more
          || ', more than max_rebuild_gb or max_source_gb allows unasked. {{ decide }}'
        WHEN 'lookup_shrank'
          THEN 'Held in doubt: <dates>. With the transform and the joined tables as they are now, a rebuild could take'
          || " most of their rows or of a column's values. If a table has lost rows by mistake, refill it."
          || ' {{ decide }}'
        WHEN 'kept_before'
          THEN 'Kept as they were, but a definition or a joined table has changed again since: <dates>.'
          || ' {{ decide }}'
          || ' To keep them for good, set on_transform_change, or the on_change of the lookup, to keep.'
        WHEN 'outdated'
          THEN 'Built before a definition or an input changed, and left as they are: <dates>. They were kept, or may'
          || ' hold what no rebuild brings back. The option decision: rebuild (--rebuild) takes them in.'
        WHEN 'out_of_bounds'
          THEN 'Built before an input or a definition changed, but outside earliest_date to latest_date: <dates>.'
          || ' Widen those to rebuild them.'
        WHEN 'older'
          THEN 'Built by an older definition, and on_transform_change is keep: <dates>. A date_range rebuilds them.'
        WHEN 'awaits_upstream'
          THEN 'Due, but a source has gained a column that it does not have on these dates yet: <dates>. They are built'
          || ' once the flow upstream has rebuilt or kept them.'
        WHEN 'awaits_previous'
          THEN 'Due, but built from the days before them, of which one fails or waits: <dates>. They follow once it is'
          || ' built.'
        WHEN 'previous_gone'
          THEN 'Due, but the table no longer has the days before them: <dates>. Restore those, or set earliest_date'
          || ' after these. The option decision: rebuild (--rebuild) builds them as if from nothing.'
        WHEN 'source_shrank'
          THEN 'Held, since an input vanished or lost rows while the run read it: <dates>. The next run looks again.'
        WHEN 'nothing_written'
          THEN 'No row was written for <dates>, and on_rows_outside_range is drop. If the rows of the source belong to'
          || ' other dates, set lookahead_days or lookback_days instead.'
        WHEN 'untried'
          THEN 'Not built, since every date tried from among them failed: <dates>. The next run tries others.'
      END,
      '<dates>',
      `{{ library }}.dates_text`(p_dates)
    ) AS message,
    CAST(NULL AS STRING) AS detail
  )
)
OPTIONS (description = {{ description | literal }})
