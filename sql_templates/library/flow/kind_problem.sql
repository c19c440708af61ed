/*
Internal: what a flow's options say that makes no sense for its kind, or NULL.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.kind_problem`(
  p_is_dated BOOL, p_destination_id STRING, p_execution JSON, p_options {{ types.options }}
)
RETURNS STRING
AS (
  CASE
    WHEN p_is_dated
      THEN IF(
        p_options.refresh_daily,
        'refresh_daily is for refresh_table. To rebuild dates whose rows depend on the clock, set settle_after_days.',
        NULL
      )
    WHEN p_options.execution_mode = 'date_range'
      THEN 'execution_mode is date_range, but a table or view has no dates. Leave it out, or set it to full.'
    ELSE COALESCE(
      (
        SELECT
          CONCAT(
            'Only run_flow takes ', STRING_AGG(key, ', ' ORDER BY key), '. A table or view has no source and no',
            ' dates. Its options are: {{ undated_options | join(", ") }}.'
          )
        FROM UNNEST(JSON_KEYS(p_execution, 1)) AS key
        WHERE
          key NOT IN (
{% for name in undated_options %}
            '{{ name }}'{{ '' if loop.last else ',' }}
{% endfor %}
          )
          AND JSON_TYPE(p_execution[key]) != 'null'
      ),
      (
        SELECT
          MIN(
            CASE
              WHEN ARRAY_LENGTH(l.key) > 0
                THEN FORMAT('The lookup %s has a key, but a table is replaced whole. Leave the key out.', l.id)
              WHEN ENDS_WITH(l.id, '_') AND STARTS_WITH(p_destination_id, l.id)
                THEN FORMAT(
                  '%s would fall under the wildcard %s*. Give it another name or dataset.', p_destination_id, l.id
                )
            END
          )
        FROM UNNEST(p_options.lookups) AS l
      ),
      (
        SELECT CONCAT('allow_history_loss lists ', MIN(listed), ', which is not among the lookups. List only those.')
        FROM UNNEST(p_options.allow_history_loss) AS listed
        WHERE listed != '*' AND STRPOS(TO_JSON_STRING(p_options.lookups), TO_JSON_STRING(listed)) = 0
      )
    )
  END
)
OPTIONS (description = {{ description | literal }})
