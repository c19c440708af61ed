/*
Internal: reads a lookup, and gives a hash of its rows that does not depend on their order. With a key, it also finds
the dates that the change concerns. A table that requires a partition filter gets one that every row passes. Shards or a
view that require one cannot be read whole, and go by their version.
*/
{% import 'library/tables/types.sql' as table_types %}
{% import 'library/types.sql' as types %}
{% import 'library/metadata/result_cache.sql' as result_cache %}
CREATE OR REPLACE PROCEDURE `{{ library }}.compare_lookup`(
  p_flow {{ types.flow }}, p_lookup {{ types.dependency }}, p_key ARRAY<STRING>, p_columns ARRAY<STRING>,
  p_previous INT64, p_bytes INT64, OUT p_comparison {{ types.comparison }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_is_sharded BOOL DEFAULT ENDS_WITH(p_lookup.id, '_');
  DECLARE v_rows_sql STRING DEFAULT FORMAT(
    'SELECT %s AS key_hash, FARM_FINGERPRINT(CONCAT(%s, %s)) AS row_hash FROM `%s%s` AS bqtools_row',
    `{{ library }}.key_sql`(p_key, FALSE),
    `{{ library }}.row_text_sql`(
      ARRAY(
        SELECT REGEXP_EXTRACT(path, r'[^.]*$')
        FROM UNNEST(ARRAY_CONCAT(p_columns, p_key)) AS path
        WHERE ARRAY_LENGTH(p_columns) > 0
      )
    ),
    IF(v_is_sharded, '_TABLE_SUFFIX', "''"), p_lookup.id, IF(v_is_sharded, '*', '')
  );
  DECLARE v_content, v_rows INT64;
  DECLARE v_keys_sql, v_changed_dates STRING;
  DECLARE v_storage {{ table_types.storage }};

  -- To ask first whether it requires a filter would bill every comparison.
  LOOP
    SET v_keys_sql = FORMAT(
      '''SELECT key_hash, SUM(CAST(row_hash AS NUMERIC)) AS rows_hash, COUNT(*) AS row_count
      FROM (%s) GROUP BY key_hash''',
      v_rows_sql
    );
    BEGIN
      IF ARRAY_LENGTH(p_key) > 0 THEN
        EXECUTE IMMEDIATE CONCAT('CREATE OR REPLACE TEMP TABLE bqtools_lookup_keys AS ', v_keys_sql);
        SET v_keys_sql = 'SELECT * FROM _SESSION.bqtools_lookup_keys';
      END IF;
      EXECUTE IMMEDIATE FORMAT(
        '''SELECT FARM_FINGERPRINT(CAST(IFNULL(SUM(rows_hash), 0) AS STRING)), IFNULL(SUM(row_count), 0)
        FROM (%s) WHERE {{ result_cache.bypass }}''',
        v_keys_sql
      )
      INTO v_content, v_rows;
      LEAVE;
    EXCEPTION WHEN ERROR THEN
      IF STRPOS(@@error.message, 'Cannot query over table') = 0 THEN
        -- Any other message may quote a row, and this one goes into the log.
        RAISE USING MESSAGE = FORMAT(
          'The lookup %s cannot be read. Check its key and columns, and that a SELECT on it works. %s',
          p_lookup.id,
          IFNULL(
            REGEXP_EXTRACT(@@error.message, r'(?:Access Denied|Not found|Name \S+ not found|Query exceeded).*'), ''
          )
        );
      END IF;
    END;

    IF v_is_sharded OR v_storage IS NOT NULL THEN
      SET p_comparison = `{{ library }}.by_version`(p_lookup);
      RETURN;
    END IF;
    CALL `{{ library }}.describe_storage`(p_lookup.id, v_storage);
    SET v_rows_sql = CONCAT(v_rows_sql, ' WHERE ', `{{ library }}.all_partitions_sql`(v_storage));
  END LOOP;

  IF ARRAY_LENGTH(p_key) > 0 THEN
    CALL `{{ library }}.follow_keys`(p_flow, p_lookup, p_key, p_previous, v_content, v_changed_dates);
    EXECUTE IMMEDIATE 'DROP TABLE _SESSION.bqtools_lookup_keys';
  END IF;
  SET p_comparison = STRUCT(
    p_lookup.dependency, v_content AS content, v_rows AS row_count, ARRAY<STRING>[] AS names,
    IF(v_content = p_previous AND p_lookup.size_bytes <= {{ types.small_bytes }}, 0, p_bytes) AS bytes,
    IF(v_changed_dates IS NULL, NULL, p_previous) AS previous, v_changed_dates AS changed_dates
  );
END
