BEGIN TRANSACTION;

UPDATE {{ files | identifier }} SET recorded_at = CURRENT_TIMESTAMP() WHERE object_name IS NULL AND file_date IS NULL;

DELETE FROM {{ files | identifier }} WHERE error IS NOT NULL;

INSERT INTO {{ files | identifier }} (store, object_name, error, recorded_at)
SELECT JSON_VALUE(broken, '$[0]'), JSON_VALUE(broken, '$[1]'), JSON_VALUE(broken, '$[2]'), CURRENT_TIMESTAMP()
FROM UNNEST(JSON_QUERY_ARRAY(@broken)) AS broken;

COMMIT TRANSACTION;
