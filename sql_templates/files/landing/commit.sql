{# Moves one staged batch into the raw table. The staging table has a row for each event, and one without a position
   for each file. Returns the numbers of the files that it took. #}
{% import 'files/landing/first_landed.sql' as landed %}
DECLARE accepted ARRAY<INT64>;
DECLARE replaced_dates ARRAY<DATE>;

BEGIN TRANSACTION;

UPDATE {{ files | identifier }} SET recorded_at = CURRENT_TIMESTAMP() WHERE object_name IS NULL AND file_date IS NULL;

-- Under the lock, check again: a file that another command has landed since the listing is left out.
SET (accepted, replaced_dates) = (
  SELECT AS STRUCT
    ARRAY_AGG(staged.file),
    ARRAY_AGG(DISTINCT IF(known.events > 0, known.file_date, NULL) IGNORE NULLS)
  FROM {{ staging | identifier }} AS staged
  LEFT JOIN {{ files | identifier }} AS known
    ON known.store = staged.store AND known.object_name = staged.object_name AND known.error IS NULL
  WHERE staged.position IS NULL AND known.landing_id IS NOT DISTINCT FROM staged.replaces
);

IF ARRAY_LENGTH(replaced_dates) > 0 THEN
  DELETE FROM {{ raw | identifier }} AS landed
  WHERE landed.file_date IN UNNEST(replaced_dates) AND EXISTS (
    SELECT 1
    FROM {{ staging | identifier }} AS staged
    WHERE staged.file IN UNNEST(accepted) AND staged.store = landed.store AND staged.object_name = landed.object_name
  );

  -- A row without a name keeps the date on record, and since when, even if its last file has moved to another.
  INSERT INTO {{ files | identifier }} (file_date, events, recorded_at)
  SELECT known.file_date, 0, {{ landed.first('known') | indent(2) }}
  FROM {{ files | identifier }} AS known
  WHERE known.file_date IN UNNEST(replaced_dates)
  GROUP BY known.file_date
  HAVING COUNTIF(known.object_name IS NULL) = 0;
END IF;

INSERT INTO {{ raw | identifier }} (file_date, store, object_name, position, data)
SELECT staged.file_date, staged.store, staged.object_name, event.position, event.data
FROM {{ staging | identifier }} AS event
INNER JOIN {{ staging | identifier }} AS staged ON event.file = staged.file
WHERE event.position IS NOT NULL AND staged.position IS NULL AND staged.file IN UNNEST(accepted);

DELETE FROM {{ files | identifier }} AS known
WHERE EXISTS (
  SELECT 1
  FROM {{ staging | identifier }} AS staged
  WHERE staged.file IN UNNEST(accepted) AND staged.store = known.store AND staged.object_name = known.object_name
);

INSERT INTO {{ files | identifier }}
  (store, object_name, version, size, file_date, events, events_field, landing_id, recorded_at)
SELECT
  store, object_name, version, size, file_date, events, events_field, {{ staging.name | literal }}, CURRENT_TIMESTAMP()
FROM {{ staging | identifier }}
WHERE position IS NULL AND file IN UNNEST(accepted);

COMMIT TRANSACTION;

SELECT accepted;
