/*
Internal: what a changed definition or lookup means for a date, or NULL if neither has changed.

- `transform`, `lookup`: it is to be rebuilt, if the budget admits it.
- `lookup_shrank`: that would take most of its rows or values, so it waits for a decision. `held`: it has had one.
- `older`: the flow keeps what older definitions built.
- `outdated`: it was kept, or is protected: it may hold what no rebuild brings back, so it is rebuilt only if asked.
- `kept_before`: it was kept, and something has changed again since.

`p_facts.is_explicit`: an option asks in so many words for the rebuild. Nothing less will do for a date with a lost
input, whose hold `allow_history_loss` may have lifted.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.rebuild_verdict`(
  p_facts STRUCT<
    has_old_definition BOOL, has_old_lookup BOOL, is_explicit BOOL, is_protected BOOL, has_lost_input BOOL,
    status STRING, is_as_decided BOOL
  >,
  p_options {{ types.options }}
)
RETURNS STRING
AS (
  CASE
    WHEN p_facts.status = 'drained' THEN 'lookup_shrank'
    WHEN p_facts.status = 'held' THEN 'held'
    WHEN NOT p_facts.has_old_definition AND NOT p_facts.has_old_lookup THEN NULL
    WHEN NOT p_facts.has_old_lookup AND p_options.on_transform_change = 'keep' THEN 'older'
    WHEN p_facts.has_lost_input AND NOT p_facts.is_explicit THEN 'outdated'
    WHEN p_options.decision = 'rebuild' OR p_facts.status = 'admitted'
      THEN IF(p_facts.has_old_definition, 'transform', 'lookup')
    WHEN p_facts.is_protected AND NOT p_facts.is_explicit THEN 'outdated'
    WHEN p_facts.status = 'kept' THEN IF(p_facts.is_as_decided, 'outdated', 'kept_before')
    ELSE IF(p_facts.has_old_definition, 'transform', 'lookup')
  END
)
OPTIONS (description = {{ description | literal }})
