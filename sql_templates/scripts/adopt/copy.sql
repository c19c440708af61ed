{#
Copies the dates that the destination has not built, and records them as adopted, in one transaction under its lock.
`census` gives each date of the old table with its rows; `copy` gives the rows of the dates in v_dates.
#}
{% import 'library/types.sql' as types %}
{% import 'library/state/table.sql' as state_table with context %}
{% import 'library/state/locks.sql' as locks with context %}
{% set never = "TIMESTAMP '1970-01-01 00:00:00+00'" %}
DECLARE v_flow {{ types.flow }};
DECLARE v_destination {{ types.destination }};
DECLARE v_observation {{ types.observation }};
DECLARE v_inspection {{ types.inspection }};
DECLARE v_plan {{ types.plan }};
DECLARE v_run_id STRING DEFAULT GENERATE_UUID();
DECLARE v_lock {{ types.lock }};
DECLARE v_layout {{ types.layout }} DEFAULT STRUCT(
  {{ types.columns }}[], {{ date_column | literal }}, {{ date_type | literal }}, ARRAY<STRING>[], '', ''
);
DECLARE v_partitions, v_old, v_copied ARRAY<STRUCT<partition_date DATE, row_count INT64, built_at TIMESTAMP>>
DEFAULT [];
DECLARE v_present {{ types.row_counts }};
DECLARE v_dates, v_old_dates ARRAY<DATE> DEFAULT [];
DECLARE v_first, v_last DATE;
DECLARE v_count_sql, v_problem STRING;

CALL `{{ library }}.open_flow`(
  {{ source | literal }}, {{ transform | literal }}, {{ destination | literal }}, {{ options | literal }}, NULL,
  v_flow, v_destination
);
IF v_destination.is_swapping THEN
  RAISE USING MESSAGE = 'A full run is replacing the destination. Let it finish, or run the flow once, and try again.';
END IF;
{% if has_partition_times %}
-- Read before the rows, so that a partition rewritten in between counts as older than it is.
EXECUTE IMMEDIATE FORMAT(
  '''SELECT ARRAY(
    SELECT AS STRUCT partition_date, row_count, modified_at AS built_at FROM (%s)
    WHERE other_id IS NULL AND partition_date BETWEEN @first_date AND @last_date ORDER BY partition_date DESC LIMIT 5000
  )''',
  `{{ library }}.partitions_sql`({{ table | literal }})
)
INTO v_partitions
USING {{ first_date | literal }} AS first_date, {{ last_date | literal }} AS last_date;
{% endif %}
CALL `{{ library }}.open_state`(v_flow.destination_id, v_destination.has_state);
CALL `{{ library }}.find_destination`(v_flow.destination_id, v_destination);
CALL `{{ library }}.observe_sources`(v_flow, v_observation);
CALL `{{ library }}.inspect_flow`(v_flow, v_destination, v_inspection);
SET v_lock = {{ locks.lock('v_flow.destination_id', 'v_run_id', waits='TRUE', seen_writer='v_inspection.writer') }};

{% call locks.locked('v_lock') %}
-- A date that was not final, or whose time is unknown, counts as older than any input, so it is rebuilt if it has one.
SET v_old = ARRAY(
  SELECT AS STRUCT
    census.partition_date,
    census.row_count,
    IF(
      census.is_provisional,
      {{ never }},
      COALESCE(LEAST(p.built_at, census.written_at), p.built_at, census.written_at, {{ never }})
    ) AS built_at
  FROM (
{{ census }}
  ) AS census
  LEFT JOIN (SELECT part.* FROM UNNEST(v_partitions) AS part) AS p ON census.partition_date = p.partition_date
  ORDER BY census.partition_date
  LIMIT 4001
);
SET v_first = (SELECT MIN(o.partition_date) FROM UNNEST(v_old) AS o);
SET v_last = (SELECT MAX(o.partition_date) FROM UNNEST(v_old) AS o);
SET v_problem = CASE
  WHEN EXISTS (SELECT 1 FROM UNNEST(v_old) AS o WHERE o.partition_date IS NULL)
    THEN 'Some rows have no date. Give them one with --column, or leave them out with --start-date.'
  WHEN v_first IS NULL
    THEN 'There are no rows to copy. Check the table and the dates.'
  WHEN DATE_DIFF(v_last, v_first, DAY) >= 4000
    THEN FORMAT('From %t to %t is over 4,000 days, the most that one job writes. Use --start-date.', v_first, v_last)
{% if expiry_ms %}
  WHEN v_first <= DATE(TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL {{ expiry_ms }} MILLISECOND))
    THEN FORMAT("The destination's partition expiry would delete %t at once. Remove it, or use --start-date.", v_first)
{% endif %}
END;
IF v_problem IS NOT NULL THEN
  RAISE USING MESSAGE = v_problem;
END IF;

-- What the flow has built itself stays, also a date that its transform made empty.
SET v_old_dates = GENERATE_DATE_ARRAY(v_first, v_last);
SET v_count_sql = FORMAT(
  'SELECT ARRAY_AGG(STRUCT(partition_date, row_count)) FROM (%s)',
  `{{ library }}.count_sql`(v_flow.destination_id, v_layout, v_old_dates)
);
EXECUTE IMMEDIATE v_count_sql INTO v_present USING v_old_dates AS dates;
SET v_copied = ARRAY(
  SELECT o FROM UNNEST(v_old) AS o
  WHERE
    o.partition_date NOT IN (SELECT h.partition_date FROM UNNEST(v_present) AS h WHERE h.row_count > 0)
    AND o.partition_date NOT IN (
      SELECT s.partition_date
      FROM {{ state | identifier }} AS s
      WHERE s.row_count = 0 AND s.partition_date IN UNNEST(
        ARRAY_CONCAT(
          ARRAY(SELECT i.source_date FROM UNNEST(s.built_from) AS i WHERE i.source = 0),
          ARRAY(SELECT i.source_date FROM UNNEST(s.inputs) AS i WHERE i.source = 0)
        )
      )
    )
);
SET v_dates = ARRAY(SELECT c.partition_date FROM UNNEST(v_copied) AS c);

IF ARRAY_LENGTH(v_dates) > 0 THEN
  INSERT INTO {{ destination | identifier }} ({{ columns | map("identifier") | join(", ") }})
{{ copy }};
  EXECUTE IMMEDIATE v_count_sql INTO v_present USING v_old_dates AS dates;
  SET v_problem = (
    SELECT MIN(FORMAT(
      '%t has %d rows in the old table, but %d in the copy. Try again.', c.partition_date, c.row_count, h.row_count
    ))
    FROM UNNEST(v_copied) AS c
    INNER JOIN (SELECT present.* FROM UNNEST(v_present) AS present) AS h ON c.partition_date = h.partition_date
    WHERE c.row_count != h.row_count
  );
  IF v_problem IS NOT NULL THEN
    RAISE USING MESSAGE = v_problem;
  END IF;

  -- The survey takes it from here, as it would rows that it found in the table, but with the old table's times.
  DELETE FROM {{ state | identifier }} WHERE partition_date IN UNNEST(v_dates);
  SET v_inspection = (
    SELECT AS STRUCT
      CONCAT(
        IF(v_inspection.partitions = '', '', CONCAT(v_inspection.partitions, ';')),
        STRING_AGG(FORMAT('%t %d %d', c.partition_date, c.row_count, UNIX_MILLIS(c.built_at)), ';')
      ) AS partitions,
      MIN(c.partition_date) AS first_date,
      v_inspection.created_at, v_inspection.modified_at, v_inspection.expiry_seconds, v_inspection.definitions,
      v_inspection.writer, TRUE AS is_adoption
    FROM UNNEST(v_copied) AS c
  );
  CALL `{{ library }}.survey_dates`(v_flow, v_destination, v_observation, v_inspection, v_plan);
  CALL `{{ library }}.merge_notes`(v_flow, v_observation, v_inspection, {{ state_table.marks() }});
  CALL `{{ library }}.take_lock`(
    {{ locks.lock('v_flow.destination_id', 'v_run_id', waits='TRUE', facts='v_plan.facts') | indent(4) }}, NULL
  );
END IF;
{% endcall %}

SELECT
  o.partition_date AS day, o.row_count AS old_rows, h.row_count AS new_rows,
  o.partition_date IN UNNEST(v_dates) AS is_copied
FROM UNNEST(v_old) AS o
INNER JOIN (SELECT present.* FROM UNNEST(v_present) AS present) AS h ON o.partition_date = h.partition_date
ORDER BY day;
