{# BigQuery answers a repeated query from its cache for a day, also inside a script, unless a table or view that it
   reads has changed. It promises nothing about `__TABLES__`, a replaced function or an external table, so a query on
   one of those needs this condition. It always holds, and a query that asks for the time is never cached. #}
{% set bypass = 'CURRENT_TIMESTAMP() IS NOT NULL' %}
