{# The lock on a destination, which is a row of its state table. #}
{% import 'library/ids.sql' as ids with context %}
{% import 'library/types.sql' as types with context %}
{% import 'library/state/table.sql' as state with context %}

{# The codes that open the message of a lost lock: another run holds it, has written since the plan was made, or has a
   lease that is past its time but may be alive. #}
{% set busy = 'lock_busy' %}
{% set overtaken = 'lock_overtaken' %}
{% set lapsed = 'lock_lapsed' %}
{% set codes = [busy, overtaken, lapsed] | join('|') %}
{% set lease_minutes = 60 %}

{% macro is_lost(message) -%}
REGEXP_CONTAINS({{ message }}, r'^(?:Query error: )?(?:{{ codes }}): ')
{%- endmacro %}

{% macro is_overtaken(message) -%}
REGEXP_CONTAINS({{ message }}, r'^(?:Query error: )?{{ overtaken }}: ')
{%- endmacro %}

{% macro lock(destination_id, run_id, waits, seen_writer='NULL', lease_minutes='NULL', facts=none) -%}
STRUCT(
  {{ ids.own_table(destination_id, 'state') }} AS state_id, {{ run_id }} AS run_id,
  CAST({{ seen_writer }} AS STRING) AS seen_writer, {{ waits }} AS waits,
  CAST({{ lease_minutes }} AS INT64) AS lease_minutes, {{ facts or 'CAST(NULL AS ' ~ types.flow_facts ~ ')' }} AS facts
)
{%- endmacro %}

{% macro without_facts(lock) -%}
STRUCT(
  {{ lock }}.state_id, {{ lock }}.run_id, {{ lock }}.seen_writer, {{ lock }}.waits, {{ lock }}.lease_minutes,
  CAST(NULL AS {{ types.flow_facts }}) AS facts
)
{%- endmacro %}

{# The facts of a flow, with some of them replaced. #}
{% macro facts(value) -%}
STRUCT(
{%- for name in state.fact_columns -%}
{{ kwargs.get(name, value ~ '.' ~ name) }} AS {{ name }}{{ '' if loop.last else ', ' }}
{%- endfor -%}
)
{%- endmacro %}

{# For a handler. A conflict may have ended the transaction already, so an error here is dropped. #}
{% macro roll_back() -%}
BEGIN
  ROLLBACK TRANSACTION;
EXCEPTION WHEN ERROR THEN
  BEGIN
  END;
END;
{%- endmacro %}

{# One transaction under the lock. BigQuery wants transaction control in static SQL, hence a macro.

   A lock that waits tries again for five minutes; BigQuery has no sleep, but each try takes it a second or more.
   A conflict is known by BigQuery's message alone. If that is reworded, such a run fails instead of being skipped, and
   still changes nothing. So that no value in a row can pass for one, the body must catch the errors of users' SQL. #}
{% macro locked(lock) %}
  BEGIN
    DECLARE v_give_up_at TIMESTAMP DEFAULT TIMESTAMP_ADD(CURRENT_TIMESTAMP(), INTERVAL 5 MINUTE);
    DECLARE v_lock_error, v_dead_writer STRING;
    LOOP
      -- Outside the handler: if the caller has a transaction open, this fails and leaves it alone.
      BEGIN TRANSACTION;
      BEGIN
        CALL `{{ library }}.take_lock`({{ lock }}, v_dead_writer);
    {{ caller() | indent(4) }}
        COMMIT TRANSACTION;
        LEAVE;
      EXCEPTION WHEN ERROR THEN
        SET v_lock_error = COALESCE(
          REGEXP_EXTRACT(@@error.message, r'(?:{{ codes }}): .*'),
          CONCAT(
            '{{ busy }}: Another run holds the bqtools lock on this destination. Try again when it has finished. ',
            REGEXP_EXTRACT(@@error.message, r'.*(?:aborted due to concurrent update|Could not serialize access).*')
          )
        );
        {{ roll_back() | indent(8) }}
        IF v_lock_error IS NULL THEN
          RAISE;
        ELSEIF STARTS_WITH(v_lock_error, '{{ lapsed }}: ') AND v_dead_writer IS NULL THEN
          CALL `{{ library }}.find_dead_writer`({{ lock }}.state_id, v_dead_writer);
        ELSEIF NOT {{ lock }}.waits OR {{ is_overtaken('v_lock_error') }} OR CURRENT_TIMESTAMP() > v_give_up_at THEN
          RAISE USING MESSAGE = v_lock_error;
        END IF;
      END;
    END LOOP;
  END;
{% endmacro %}
