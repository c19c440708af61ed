{#
Copies the dates that the destination has not built, and records them as adopted, in one transaction under its lock.
`census` gives each date of the old table with its rows; `copy` gives the rows of the dates in v_dates.
#}
{% import 'library/types.sql' as types %}
{% from 'library/state/locked.sql' import locked with context %}
{% set never = "TIMESTAMP '1970-01-01 00:00:00+00'" %}
DECLARE v_flow {{ types.flow }};
DECLARE v_tables {{ types.tables }};
DECLARE v_sources {{ types.sources }};
DECLARE v_source_dates {{ types.source_dates }};
DECLARE v_survey {{ types.survey }};
DECLARE v_lock {{ types.lock }} DEFAULT `{{ library }}.plain_lock`({{ destination | literal }}, GENERATE_UUID(), TRUE);
DECLARE v_layout {{ types.layout }} DEFAULT STRUCT(
  {{ types.columns }}[], {{ date_column | literal }}, {{ date_type | literal }}, ARRAY<STRING>[], '', ''
);
DECLARE v_partitions, v_old, v_present, v_copied {{ types.built_dates }} DEFAULT [];
DECLARE v_dates ARRAY<DATE> DEFAULT [];
DECLARE v_first, v_last DATE;
DECLARE v_had_dates BOOL;
DECLARE v_problem STRING;

CALL `{{ library }}.open_flow`(
  {{ source | literal }}, {{ transform | literal }}, {{ destination | literal }}, {{ options | literal }}, NULL,
  v_flow, v_tables
);
IF `{{ library }}.is_swapping`(v_tables, v_flow.destination_id) THEN
  RAISE USING MESSAGE = 'A full run is replacing the destination. Let it finish, or run the flow once, and try again.';
END IF;
{% if has_partition_times %}
-- Read before the rows, so that a partition rewritten in between counts as older than it is.
EXECUTE IMMEDIATE FORMAT(
  'SELECT ARRAY(SELECT AS STRUCT partition_date, row_count, modified_at AS built_at FROM (%s) WHERE other_id IS NULL)',
  `{{ library }}.partitions_sql`({{ table | literal }})
) INTO v_partitions;
{% endif %}
CALL `{{ library }}.read_sources`(v_flow, v_tables, v_sources, v_source_dates);
CALL `{{ library }}.survey_flow`(v_flow, v_tables, v_sources, v_source_dates, v_survey);
CALL `{{ library }}.ensure_state`(v_flow.destination_id, v_tables, v_survey.writer IS NOT NULL);

{% call locked('v_lock') %}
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
  LIMIT {{ types.max_dates + 1 }}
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
CALL `{{ library }}.count_rows`(v_flow.destination_id, v_layout, v_first, v_last, NULL, v_present);
SET v_copied = ARRAY(
  SELECT o FROM UNNEST(v_old) AS o
  WHERE
    o.partition_date NOT IN (SELECT h.partition_date FROM UNNEST(v_present) AS h WHERE h.row_count > 0)
    AND o.partition_date NOT IN (
      SELECT s.partition_date FROM {{ state | identifier }} AS s, UNNEST(s.inputs) AS i
      WHERE s.row_count = 0 AND i.source = 0 AND i.source_date = s.partition_date
    )
);
SET v_dates = ARRAY(SELECT c.partition_date FROM UNNEST(v_copied) AS c);

IF ARRAY_LENGTH(v_dates) > 0 THEN
  INSERT INTO {{ destination | identifier }} ({{ columns | map("identifier") | join(", ") }})
{{ copy }};
  CALL `{{ library }}.count_rows`(v_flow.destination_id, v_layout, v_first, v_last, NULL, v_present);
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

  -- Incremental runs reach back to the first copied date, and no further unless they did already.
  SET v_had_dates = EXISTS(SELECT 1 FROM {{ state | identifier }} WHERE partition_date IS NOT NULL);
  SET v_first = (SELECT MIN(c.partition_date) FROM UNNEST(ARRAY_CONCAT(v_copied, v_survey.adopted)) AS c);
  UPDATE {{ state | identifier }} SET lower_bound = v_first
  WHERE partition_date IS NULL AND (NOT v_had_dates OR lower_bound > v_first);
  DELETE FROM {{ state | identifier }} WHERE partition_date IN UNNEST(v_dates);
  CALL `{{ library }}.record_dates`(
    v_lock.state_id, ARRAY_CONCAT(v_copied, v_survey.adopted), v_source_dates, v_flow.options, NULL
  );
END IF;
{% endcall %}

SELECT
  o.partition_date AS day, o.row_count AS old_rows, h.row_count AS new_rows,
  o.partition_date IN UNNEST(v_dates) AS is_copied
FROM UNNEST(v_old) AS o
INNER JOIN (SELECT present.* FROM UNNEST(v_present) AS present) AS h ON o.partition_date = h.partition_date
ORDER BY day;
