/*
Internal: builds dates into a table's successor, `bqtools_new_<name>`, under a lease that each batch renews.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.build_new_table`(
  p_destination_id STRING, p_lease {{ types.lock }}, p_layout {{ types.layout }},
  p_transform_id STRING, p_batches {{ types.batches }}, p_drops_strays BOOL, OUT p_built {{ types.built_dates }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_new_id STRING DEFAULT {{ ids.own_table('p_destination_id', 'new') }};
  DECLARE v_built {{ types.built_dates }};
  DECLARE v_built_at TIMESTAMP;

  SET p_built = [];
  FOR v_batch IN (SELECT b.start_date, b.end_date FROM UNNEST(p_batches) AS b ORDER BY b.start_date) DO
    SET v_built_at = CURRENT_TIMESTAMP();
    BEGIN
      CALL `{{ library }}.insert_rows`(
        v_new_id, p_layout, p_transform_id, v_batch.start_date, v_batch.end_date, p_drops_strays
      );
    EXCEPTION WHEN ERROR THEN
      CALL `{{ library }}.hold_lease`(p_lease);
      EXECUTE IMMEDIATE FORMAT('DROP TABLE `%s`', v_new_id);
      RAISE;
    END;
    CALL `{{ library }}.count_rows`(v_new_id, p_layout, v_batch.start_date, v_batch.end_date, v_built_at, v_built);
    SET p_built = ARRAY_CONCAT(p_built, v_built);
    CALL `{{ library }}.hold_lease`(p_lease);
  END FOR;
END
