/*
Internal: what to tell the caller of a table or view, by its code. `p_more` is the part of the message that varies.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.whole_finding`(p_code STRING, p_more STRING)
RETURNS {{ types.finding }}
AS (
  STRUCT(
    p_code AS code,
    CASE
      WHEN p_code IN ('failing', 'over_budget') THEN 'error'
      WHEN p_code = 'in_doubt' THEN 'decision'
      WHEN p_code IN ('unchanged', 'unproved', 'unversioned') THEN 'note'
      ELSE 'warning'
    END AS level,
    ARRAY<DATE>[] AS dates,
    CASE p_code
      WHEN 'failing' THEN 'The table keeps its old rows, and is not tried again until an input or a definition changes.'
      WHEN 'over_budget'
        THEN 'A refresh is due and may read ' || p_more || ' GB, more than max_source_gb. Raise that, or refresh once'
        || ' with execution_mode full, after which the price is what the refresh really read.'
      WHEN 'pending'
        THEN 'A refresh is due, but waits until tomorrow: refreshes have read ' || p_more || ' GB in 24 hours, and'
        || ' past max_rebuild_gb there is one a day. Raise that, or refresh now with execution_mode full.'
      WHEN 'in_doubt'
        THEN 'The table keeps its old rows, which may be history that cannot be built again: ' || p_more
        || '. Settle it with the option decision: keep_history or rebuild (--keep-history, --rebuild).'
      WHEN 'held'
        THEN 'The table was kept as it is by a decision, and does not follow its inputs. It asks again when one'
        || ' changes. The option decision: rebuild (--rebuild) refreshes it.'
      WHEN 'at_risk' THEN 'The refresh will be held in doubt unless it keeps every row, since ' || p_more || '.'
      WHEN 'source_shrank'
        THEN 'The table keeps its old rows, since ' || p_more || ' lost rows while the run read it. The next run looks'
        || ' again.'
      WHEN 'edited_by_hand' THEN 'Rows of the table were changed or deleted by hand. A refresh undoes that.'
      WHEN 'unproved' THEN p_more
      WHEN 'unchanged' THEN 'The refresh gave the same rows, so the table was left untouched.'
      WHEN 'unwatched'
        THEN 'The transform names ' || p_more || ', whose changes are not watched, so every call does the work. List'
        || ' tables in the option lookups, and views and functions in definitions.'
      WHEN 'unversioned'
        THEN 'Metadata does not show changes in ' || p_more || ', so they are taken in once a day. To take them in now,'
        || ' use execution_mode full.'
    END AS message,
    CAST(NULL AS STRING) AS detail
  )
)
OPTIONS (description = {{ description | literal }})
