{# The run log. docs/state.md describes its columns. #}
{% import 'library/types.sql' as types with context %}

{% set columns = {'format_version': 'INT64', 'run_id': 'STRING', 'job_id': 'STRING', 'started_at': 'TIMESTAMP',
  'finished_at': 'TIMESTAMP', 'source_id': 'STRING', 'transform_id': 'STRING', 'destination_id': 'STRING',
  'revision': 'STRING', 'execution_mode': 'STRING', 'status': 'STRING', 'reasons': types.reasons,
  'held_date_count': 'INT64', 'rows_written': 'INT64', 'bytes_billed': 'INT64', 'warnings': 'ARRAY<STRING>',
  'error': 'STRING', 'findings': types.listed_findings} %}
