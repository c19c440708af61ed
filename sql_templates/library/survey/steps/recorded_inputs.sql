{% import 'library/sources/kinds.sql' as kinds %}
{# A record knows the flow's own source as 0, so it follows the sources when they change places. #}
{% macro source_of(input) -%}
CASE
  WHEN is_reordered AND {{ input }}.source = 0 THEN FARM_FINGERPRINT(former_source_id)
  WHEN is_reordered AND {{ input }}.source = FARM_FINGERPRINT(@flow.source_id) THEN 0
  ELSE {{ input }}.source
END
{%- endmacro %}
-- What each date was built from. A flow that has moved knows nothing of its old source.
SELECT
  partition_date,
  STRUCT(
    {{ source_of('old') | indent(4) }} AS source,
    old.source_date, old.kind, old.version, old.row_count, old.days, old.hours, old.loss, old.fewest_rows,
    old.seen_version, old.seen_rows
  ) AS was,
  FALSE AS is_borrowed
FROM known_dates
CROSS JOIN UNNEST(built_from) AS old
WHERE ARRAY_LENGTH(inputs) = 0 AND NOT (is_moved AND old.source = 0)

UNION ALL

-- A window that has just been widened may only have been declared too narrow. So the dates that now reach an input
-- borrow its record: they are held if it is lost, and are rebuilt if not, since the record has no version.
SELECT
  reader AS partition_date,
  STRUCT(
    wider.source, own.source_date, own.kind, CAST(NULL AS INT64) AS version, own.row_count, own.days, own.hours,
    own.loss, own.fewest_rows, IFNULL(own.seen_version, own.version) AS seen_version,
    IFNULL(own.seen_rows, own.row_count) AS seen_rows
  ) AS was,
  TRUE AS is_borrowed
FROM known_dates
CROSS JOIN UNNEST(built_from) AS own
INNER JOIN widened_windows AS wider
  ON {{ source_of('own') | indent(2) }} = wider.source
CROSS JOIN
  UNNEST(
    GENERATE_DATE_ARRAY(
      DATE_SUB(partition_date, INTERVAL wider.lookahead_days DAY),
      DATE_ADD(partition_date, INTERVAL wider.lookback_days DAY)
    )
  ) AS reader
WHERE
  NOT is_moved AND own.source_date = partition_date AND own.kind IS NOT NULL
  AND DATE_DIFF(reader, partition_date, DAY) NOT BETWEEN -wider.former_lookahead AND wider.former_lookback

UNION ALL

-- Format 1 has a row for each kind of shard, with the kind as a number, and no row counts. Its version 1 stands for
-- a partition that was streamed to, or for a shard that an adopted date lacked, which is lost.
SELECT
  partition_date,
  STRUCT(
    source,
    source_date,
    IFNULL({{ kinds.names | literal }}[SAFE_ORDINAL(kind_number)], 'partition') AS kind,
    IF(was_lacking, NULL, version) AS version,
    IF(kind_number = 0 AND version = 1, 0, NULL) AS row_count,
    1 AS days,
    0 AS hours,
    IF(was_lacking, 'expired', NULL) AS loss,
    IF(was_lacking, 0, NULL) AS fewest_rows,
    IF(was_lacking, 0, NULL) AS seen_version,
    IF(was_lacking, 0, NULL) AS seen_rows
  ) AS was,
  FALSE AS is_borrowed
FROM (
  SELECT
    partition_date, old.source, old.source_date, MIN(old.kind) AS kind_number, BIT_XOR(old.version) AS version,
    MIN(old.kind) > 0 AND BIT_XOR(old.version) = 1 AS was_lacking
  FROM known_dates
  CROSS JOIN UNNEST(inputs) AS old
  GROUP BY partition_date, old.source, old.source_date
)
