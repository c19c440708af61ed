/*
Internal: the dates of the destination that hold a key whose rows in a lookup differ from a snapshot, as days since
1970. It reads the key and the date of every row. It gives NULL if the table does not have the key yet.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.find_changed_keys`(
  p_flow {{ types.flow }}, p_lookup_id STRING, p_key ARRAY<STRING>, p_snapshot INT64, OUT p_changed_dates STRING
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_layout {{ types.layout }};
  DECLARE v_columns {{ types.columns }};
  DECLARE v_arrays ARRAY<STRING> DEFAULT ARRAY(
    SELECT DISTINCT SPLIT(path, '.')[OFFSET(0)] FROM UNNEST(p_key) AS path WHERE STRPOS(path, '.') > 0
  );
  DECLARE v_lacking STRING;

  SET p_changed_dates = NULL;
  CALL `{{ library }}.describe_table`(p_flow.destination_id, v_layout);
  IF v_layout.date_column IS NULL OR `{{ library }}.lacking_key`(p_key, v_layout.columns) IS NOT NULL THEN
    CALL `{{ library }}.describe_transform`(p_flow.transform_id, v_columns);
    SET v_lacking = `{{ library }}.lacking_key`(p_key, v_columns);
    IF v_lacking IS NOT NULL THEN
      RAISE USING MESSAGE = FORMAT(
        'The lookup %s has the key %s, which the transform does not return. Return it, or leave the key out.',
        p_lookup_id, v_lacking
      );
    END IF;
    RETURN;
  END IF;
  IF ARRAY_LENGTH(v_arrays) > 1 THEN
    RAISE USING MESSAGE = FORMAT('The key of the lookup %s lies in two arrays. Name the fields of one.', p_lookup_id);
  END IF;

  EXECUTE IMMEDIATE FORMAT(
    '''SELECT IFNULL(STRING_AGG(DISTINCT CAST(UNIX_DATE(%s) AS STRING), ' '), '')
    FROM `%s` AS bqtools_row %s
    WHERE %s AND %s IN (
      SELECT key_hash
      FROM (
        SELECT key_hash, rows_hash FROM `%s` WHERE snapshot = %d AND key_hash IS NOT NULL
        UNION ALL
        SELECT key_hash, rows_hash FROM _SESSION.bqtools_lookup_keys
      )
      GROUP BY key_hash, rows_hash
      HAVING COUNT(*) = 1
    )''',
    `{{ library }}.day_sql`(v_layout.date_column, v_layout.date_type),
    p_flow.destination_id,
    IF(
      ARRAY_LENGTH(v_arrays) = 0,
      '',
      FORMAT(
        'CROSS JOIN UNNEST(bqtools_row.%s) AS bqtools_item',
        `{{ library }}.quoted`(IFNULL(v_arrays[SAFE_OFFSET(0)], 'none'))
      )
    ),
    `{{ library }}.range_filter_sql`(v_layout.date_column, v_layout.date_type, DATE '1960-01-01', DATE '2159-12-31'),
    `{{ library }}.key_sql`(p_key, TRUE),
    {{ ids.own_table('p_flow.destination_id', 'keys') }},
    p_snapshot
  )
  INTO p_changed_dates;
END
