/*
Lists the dates on which a time-partitioned table has rows, newest first, from metadata. Raises if the table is missing
or not partitioned by time.

- `partitioned_table_id`: `project.dataset.table`.
- `partitions`: receives the dates.
*/
{% import 'library/ids.sql' as ids %}
CREATE OR REPLACE PROCEDURE `{{ library }}.get_date_partitions`(partitioned_table_id STRING, OUT partitions ARRAY<DATE>)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_id STRING DEFAULT {{ ids.checked('partitioned_table_id', 'partitioned_table_id') }};
  DECLARE v_is_partitioned BOOL;

  EXECUTE IMMEDIATE FORMAT(
    '''SELECT
      IFNULL(ARRAY_AGG(one_date IGNORE NULLS ORDER BY one_date DESC), []),
      COUNTIF(NOT STARTS_WITH(other_id, '__')) = 0 AND IFNULL(%s[SAFE_OFFSET(0)].is_table, FALSE)
    FROM (%s)
    LEFT JOIN UNNEST(GENERATE_DATE_ARRAY(partition_date, partition_date + (days - 1))) AS one_date''',
    `{{ library }}.tables_sql`([v_id]), `{{ library }}.partitions_sql`(v_id)
  ) INTO partitions, v_is_partitioned;
  IF NOT v_is_partitioned THEN
    RAISE USING MESSAGE = FORMAT('%s does not exist or is not partitioned by time. Check the id.', v_id);
  END IF;
END
