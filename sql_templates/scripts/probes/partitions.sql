{# What a run goes by to tell that a partition has changed. #}
EXECUTE IMMEDIATE FORMAT(
  'SELECT partition_date, row_count, modified_at FROM (%s)', `{{ library }}.partitions_sql`({{ table | literal }})
);
