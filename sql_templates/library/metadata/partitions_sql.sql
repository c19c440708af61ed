/*
Internal: a query for the days on which a time-partitioned table has rows. Hours add up to their day; a month or a year
stands for each of its days. Partitions that are no date come with a NULL date and their id in `other_id`.
*/
{% import 'library/ids.sql' as ids %}
CREATE OR REPLACE FUNCTION `{{ library }}.partitions_sql`(p_table_id STRING)
RETURNS STRING
AS (
  FORMAT(
    r'''SELECT
      partition_date,
      IF(partition_date IS NULL, IFNULL(partition_id, ''), NULL) AS other_id,
      SUM(total_rows) AS row_count,
      SUM(DIV(total_logical_bytes, IFNULL(DATE_DIFF(last_date, first_date, DAY), 0) + 1)) AS size_bytes,
      MAX(last_modified_time) AS modified_at,
      BIT_XOR(FARM_FINGERPRINT(CONCAT(
        table_name, ' ', partition_id, ' ', CAST(total_rows AS STRING), ' ',
        IFNULL(CAST(UNIX_MICROS(last_modified_time) AS STRING), '')
      ))) AS version
    FROM (
      SELECT
        *,
        CASE LENGTH(partition_id)
          WHEN 4 THEN LAST_DAY(first_date, YEAR) WHEN 6 THEN LAST_DAY(first_date, MONTH) ELSE first_date
        END AS last_date
      FROM (
        SELECT
          table_name, partition_id, total_rows, total_logical_bytes, last_modified_time,
          SAFE.PARSE_DATE(
            '%%Y%%m%%d', LEFT(CONCAT(REGEXP_EXTRACT(partition_id, r'^(?:19|2[01])\d\d(?:\d\d){0,3}$'), '0101'), 8)
          ) AS first_date
        FROM `%s`.INFORMATION_SCHEMA.PARTITIONS
        WHERE table_name = %T AND (total_rows > 0 OR partition_id LIKE '%%STREAMING%%')
      )
    )
    LEFT JOIN UNNEST(GENERATE_DATE_ARRAY(first_date, last_date)) AS partition_date
    GROUP BY partition_date, other_id''',
    {{ ids.dataset('p_table_id') }},
    {{ ids.name('p_table_id') }}
  )
)
OPTIONS (description = {{ description | literal }})
