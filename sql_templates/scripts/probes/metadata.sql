{# Counts a source's shards and another's partitions, in a transaction that has written. #}
DECLARE v_shards, v_partitions INT64;

BEGIN TRANSACTION;
INSERT INTO {{ table | identifier }} (day, a) VALUES ({{ day | literal }}, 1);
EXECUTE IMMEDIATE FORMAT(
  'SELECT (SELECT COUNT(*) FROM (%s)), (SELECT COUNT(*) FROM (%s))',
  `{{ library }}.shards_sql`({{ shards | literal }}), `{{ library }}.partitions_sql`({{ partitions | literal }})
) INTO v_shards, v_partitions;
ROLLBACK TRANSACTION;
SELECT v_shards AS shards, v_partitions AS partitions;
