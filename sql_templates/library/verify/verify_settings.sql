/*
Internal: `verify_options` with the defaults filled in, or an error that names what is wrong with them.
*/
{% import 'library/verify/types.sql' as verify_types with context %}
{% set numbers = [('days', 7, 366), ('sample', 3, 100), ('margin_days', 'NULL', 3660)] %}
CREATE OR REPLACE FUNCTION `{{ library }}.verify_settings`(p_options JSON)
RETURNS {{ verify_types.settings }}
AS ((
  SELECT
    IF(
      problem IS NULL,
      STRUCT(
{% for key, default, _ in numbers %}
        IFNULL(SAFE_CAST(JSON_VALUE(p_options, '$.{{ key }}') AS INT64), {{ default }}) AS {{ key }},
{% endfor %}
        IFNULL(JSON_VALUE_ARRAY(p_options, '$.ignore_columns'), []) AS ignore_columns
      ),
      ERROR(problem)
    )
  FROM (
    SELECT
      IF(
        JSON_TYPE(p_options) NOT IN ('null', 'object'),
        FORMAT('verify_options is %s. Pass a JSON object, or NULL.', TO_JSON_STRING(p_options)),
        MIN(CONCAT('verify_options.', key, ' is ', LEFT(given, 200), '. ', fault))
      ) AS problem
    FROM (
      SELECT
        key,
        given,
        CASE key
{% for key, _, most in numbers %}
          WHEN '{{ key }}'
            THEN IF(
              given = 'null' OR SAFE_CAST(given AS INT64) BETWEEN 0 AND {{ most }},
              NULL,
              'It must be a whole number from 0 to {{ most }}.'
            )
{% endfor %}
          WHEN 'ignore_columns'
            THEN IF(
              REGEXP_CONTAINS(given, r'^(?:null|\[(?:"[^"]+",?)*\])$'), NULL, 'It must be a list of column names.'
            )
          ELSE 'There is no such key. The keys are: days, sample, margin_days, ignore_columns.'
        END AS fault
      FROM (SELECT key, TO_JSON_STRING(p_options[key]) AS given FROM UNNEST(JSON_KEYS(p_options, 1)) AS key)
    )
  )
))
OPTIONS (description = {{ description | literal }})
