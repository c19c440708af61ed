/*
Internal: raises if either option set has an unknown key or a bad value. The rules come from the Python option models.
With `p_mode`, options that belong to another execution mode are refused too.
*/
CREATE OR REPLACE PROCEDURE `{{ library }}.check_options`(p_execution JSON, p_table_options JSON, p_mode STRING)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_problems STRING;

{% for name, value in [('execution_options', 'p_execution'), ('destination_table_options', 'p_table_options')] %}
  IF JSON_TYPE({{ value }}) NOT IN ('null', 'object') THEN
    RAISE USING MESSAGE = FORMAT(
      '{{ name }} is %s. Pass a JSON object, or NULL.', TO_JSON_STRING({{ value }})
    );
  END IF;
{% endfor %}
  IF JSON_TYPE(p_execution) IS DISTINCT FROM 'object' AND JSON_TYPE(p_table_options) IS DISTINCT FROM 'object' THEN
    RETURN;
  END IF;

  SET v_problems = (
    WITH
      rules AS (
        SELECT r.*
        FROM UNNEST([
{% for option_set in ('execution_options', 'destination_table_options') %}
{% set is_last_set = loop.last %}
{% for rule in option_rules(option_set) %}
          STRUCT(
            '{{ option_set }}' AS option_set, '{{ rule.key }}' AS key, '{{ rule.mode }}' AS only_mode,
            {{ rule.minimum }} AS minimum, {{ rule.maximum }} AS maximum,
            '{{ rule.format }}' AS value_format,
            {{ rule.allowed | literal }} AS allowed,
            r'{{ rule.pattern }}' AS pattern
          ){{ '' if is_last_set and loop.last else ',' }}
{% endfor %}
{% endfor %}
        ]) AS r
      ),
      given AS (
        SELECT s.option_set, key, TO_JSON_STRING(s.members[key]) AS as_json, JSON_VALUE(s.members[key]) AS as_text
        FROM
          UNNEST([
            STRUCT('execution_options' AS option_set, p_execution AS members),
            STRUCT('destination_table_options' AS option_set, p_table_options AS members)
          ]) AS s,
          UNNEST(JSON_KEYS(s.members, 1)) AS key
      ),
      problems AS (
        SELECT
          CASE
            WHEN rules.pattern IS NULL
              THEN FORMAT('%s has the unknown key %T. The keys are: %s.', option_set, given.key, known.key_list)
            WHEN given.as_json = 'null' THEN NULL
            WHEN
              NOT REGEXP_CONTAINS(given.as_json, rules.pattern)
              OR SAFE_CAST(given.as_json AS FLOAT64) NOT BETWEEN rules.minimum AND rules.maximum
              OR CASE rules.value_format
                WHEN 'date' THEN `{{ library }}.option_date`(given.as_text) IS NULL
                WHEN 'date-time' THEN SAFE_CAST(given.as_text AS TIMESTAMP) IS NULL
                WHEN 'time-zone' THEN SAFE.DATE(CURRENT_TIMESTAMP(), given.as_text) IS NULL
              END
              THEN FORMAT('%s.%s is %s. It must be %s.', option_set, key, LEFT(given.as_json, 200), rules.allowed)
            WHEN rules.only_mode NOT IN ('', p_mode)
              THEN FORMAT(
                '%s.%s is %s, but execution_mode is %s. Remove it, or set execution_mode to %s.',
                option_set, given.key, given.as_json, p_mode, rules.only_mode
              )
          END AS problem
        FROM given
        INNER JOIN (
          SELECT option_set, STRING_AGG(key, ', ' ORDER BY key) AS key_list FROM rules GROUP BY option_set
        ) AS known USING (option_set)
        LEFT JOIN rules USING (option_set, key)
      )
    SELECT STRING_AGG(problem, ' ' ORDER BY problem) FROM problems
  );
  IF v_problems IS NOT NULL THEN
    RAISE USING MESSAGE = v_problems;
  END IF;
END
