/*
Internal: creates a table's successor, `bqtools_new_<name>`, ready for the rebuilt dates to be inserted with the layout
that it gives back. The successor has the old table's options, descriptions and grants, and its rows on the dates of
`p_keeps`; if that is NULL, all its rows that are not on a date of `p_replaced`. A failure leaves no successor.

For a layout without a date column, the caller must have checked the `partition_expression` in the options.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/tables/types.sql' as table_types %}
{% import 'library/types.sql' as types %}
{% import 'library/state/locks.sql' as locks with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.create_successor`(
  p_destination_id STRING, p_lease {{ types.lock }}, p_exists BOOL, p_existing {{ types.layout }},
  INOUT p_layout {{ types.layout }}, p_table_options JSON, p_replaced ARRAY<DATE>, p_keeps ARRAY<DATE>,
  p_allows_loss BOOL
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_new_id STRING DEFAULT {{ ids.own_table('p_destination_id', 'new') }};
  DECLARE v_partitioning STRING DEFAULT JSON_VALUE(p_table_options, '$.partition_expression');
  DECLARE v_storage {{ table_types.storage }};
  DECLARE v_grants {{ table_types.grants }} DEFAULT [];
  DECLARE v_descriptions {{ table_types.descriptions }};
  DECLARE v_values {{ types.option_values }};
  DECLARE v_history {{ table_types.history }};
  DECLARE v_changes {{ types.changes }};
  DECLARE v_old_fields, v_fields, v_kept {{ table_types.fields }} DEFAULT [];
  DECLARE v_columns {{ types.columns }} DEFAULT p_layout.columns;

  BEGIN
    -- Whatever can be refused without reading rows comes first, and that includes giving the grants.
    IF p_exists THEN
      CALL `{{ library }}.describe_storage`(p_destination_id, v_storage);
      IF v_storage.has_primary_key THEN
        RAISE USING MESSAGE = CONCAT(
          p_destination_id, ' must be replaced, but BigQuery does not rename a table with a primary key. Run',
          ' ALTER TABLE `', p_destination_id, '` DROP PRIMARY KEY, and add the key again afterwards.'
        );
      ELSEIF v_storage.has_fine_grained_dml THEN
        RAISE USING MESSAGE = CONCAT(
          p_destination_id, ' must be replaced, but BigQuery does not rename a table after fine-grained DML. Run',
          ' ALTER TABLE `', p_destination_id, '` SET OPTIONS (enable_fine_grained_mutations = FALSE). It can take',
          ' BigQuery some days to allow the rename.'
        );
      END IF;
      CALL `{{ library }}.refuse_loss_of_policies`(p_destination_id, v_storage);
      CALL `{{ library }}.read_grants`(p_destination_id, v_grants);
    END IF;
    CALL `{{ library }}.read_descriptions`(p_destination_id, p_table_options, v_descriptions);
    CALL `{{ library }}.read_table_options`(p_destination_id, v_values);
    IF p_layout.date_column IS NULL AND IFNULL(STARTS_WITH(v_partitioning, 'RANGE_BUCKET'), TRUE) THEN
      SET v_values = ARRAY(
        SELECT o FROM UNNEST(v_values) AS o
        WHERE o.name != 'partition_expiration_days' AND (o.name NOT LIKE '%partition%' OR v_partitioning IS NOT NULL)
      );
    END IF;
    SET v_values = ARRAY_CONCAT(`{{ library }}.table_option_values`(p_table_options), v_values);
    SET v_fields = `{{ library }}.flat_fields`(p_layout.columns);
    CALL `{{ library }}.hold_lease`(p_lease);
    CALL `{{ library }}.create_empty_successor`(
      p_destination_id, p_layout, v_partitioning, v_fields, v_descriptions, v_values, v_grants
    );
    IF NOT p_exists THEN
      RETURN;
    END IF;

    IF p_keeps IS NULL OR ARRAY_LENGTH(p_keeps) > 0 THEN
    {% call locks.locked('p_lease') %}
      CALL `{{ library }}.find_history`(
        p_destination_id, p_existing, v_storage, p_layout, p_replaced, p_keeps, p_allows_loss, v_history
      );
      IF v_history.condition IS NOT NULL THEN
        SET v_old_fields = `{{ library }}.flat_fields`(p_existing.columns);
        SET v_changes = `{{ library }}.field_changes`(p_existing.columns, p_layout.columns);
        IF p_allows_loss IS NOT TRUE THEN
          CALL `{{ library }}.refuse_loss_of_values`(p_destination_id, v_history, v_old_fields, v_changes);
        END IF;
        CALL `{{ library }}.find_kept_fields`(p_destination_id, v_history, v_old_fields, v_changes, v_kept);
      END IF;
    {% endcall %}
    END IF;

    -- SQL cannot add a field to a struct, so the table is made again.
    IF ARRAY_LENGTH(v_kept) > 0 THEN
      SET v_fields = ARRAY_CONCAT(v_fields, v_kept);
      CALL `{{ library }}.create_empty_successor`(
        p_destination_id, p_layout, v_partitioning, v_fields, v_descriptions, v_values, v_grants
      );
      SET v_columns = `{{ library }}.field_columns`(v_fields, []);
      CALL `{{ library }}.match_columns`(v_columns, p_layout);
    END IF;

    -- Before the copy, or a default partition expiry would delete old dates as they arrive.
    CALL `{{ library }}.override_default_expiry`(v_new_id, v_values, p_destination_id);
    IF v_history.condition IS NOT NULL THEN
    {% call locks.locked('p_lease') %}
      CALL `{{ library }}.copy_history`(p_destination_id, p_existing, v_history, v_columns, p_layout.date_type);
    {% endcall %}
    END IF;
  EXCEPTION WHEN ERROR THEN
    -- Without the lease, the successor may be another run's.
    CALL `{{ library }}.hold_lease`(p_lease);
    EXECUTE IMMEDIATE FORMAT('DROP TABLE IF EXISTS `%s`', v_new_id);
    RAISE;
  END;
END
