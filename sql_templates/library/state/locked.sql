{# One transaction under the destination's lock. BigQuery wants transaction control in static SQL, hence a macro.
   A lock that waits tries again for five minutes; BigQuery has no sleep, but each try takes it a second or more. #}
{% macro locked(lock, lease_minutes='NULL') %}
  BEGIN
    DECLARE v_give_up_at TIMESTAMP DEFAULT TIMESTAMP_ADD(CURRENT_TIMESTAMP(), INTERVAL 5 MINUTE);
    LOOP
      -- Outside the handler: if the caller has a transaction open, this fails and leaves it alone.
      BEGIN TRANSACTION;
      BEGIN
        CALL `{{ library }}.take_lock`({{ lock }}, {{ lease_minutes }});
    {{ caller() | indent(4) }}
        COMMIT TRANSACTION;
        LEAVE;
      EXCEPTION WHEN ERROR THEN
        BEGIN
          ROLLBACK TRANSACTION;
        EXCEPTION WHEN ERROR THEN
          -- A conflict may have ended the transaction already, so this error is dropped.
          SET v_give_up_at = v_give_up_at;
        END;
        IF
          NOT ({{ lock }}.waits AND `{{ library }}.is_lock_error`(@@error.message))
          OR CURRENT_TIMESTAMP() > v_give_up_at
        THEN
          RAISE;
        END IF;
      END;
    END LOOP;
  END;
{% endmacro %}
