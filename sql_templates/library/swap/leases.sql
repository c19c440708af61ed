{# A lease keeps other runs out during DDL, which cannot be in a transaction. Each transaction renews it. It expires
   after an hour, so that a cancelled run does not block the destination for good. #}
{% import 'library/state/locks.sql' as locks with context %}

{% macro first(destination_id, run_id, waits) -%}
{{ locks.lock(destination_id, run_id, waits, lease_minutes=60) }}
{%- endmacro %}

{# It holds only while no other run has taken over. #}
{% macro renewed(destination_id, run_id) -%}
{{ locks.lock(destination_id, run_id, 'FALSE', seen_writer=run_id, lease_minutes=60) }}
{%- endmacro %}
