{# What a script knows of its bytes, inside the transaction that has read them. #}
DECLARE v_processed INT64;

BEGIN TRANSACTION;
EXECUTE IMMEDIATE {{ insert | literal }};
SET v_processed = IFNULL(@@script.bytes_processed, 0);
COMMIT TRANSACTION;
SELECT v_processed AS processed;
