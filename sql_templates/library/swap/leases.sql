{# A lease keeps other runs out during DDL, which cannot be in a transaction. It ends an hour after its last commit,
   so that a cancelled run does not block the destination for good.

   A statement may run for six hours. So under a lease, whatever reads or writes rows goes into a transaction: while
   that is open no rival can take the lock, it renews the lease, and it fails first if the lease has been taken. #}
{% import 'library/state/locks.sql' as locks with context %}

{% macro first(destination_id, run_id, waits, seen_writer='NULL') -%}
{{ locks.lock(destination_id, run_id, waits, seen_writer, locks.lease_minutes) }}
{%- endmacro %}

{# It holds only while no other run has taken over. It waits, since a rival's try for the lock may abort its own. #}
{% macro renewed(destination_id, run_id) -%}
{{ first(destination_id, run_id, 'TRUE', seen_writer=run_id) }}
{%- endmacro %}
