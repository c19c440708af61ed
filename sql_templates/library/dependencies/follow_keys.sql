/*
Internal: compares the keys of a lookup, which are in a temporary table, with those of its previous content, and keeps
them for the next time. Gives the dates that hold a changed key, or NULL if it cannot tell.

`bqtools_keys_<destination>` holds hashes alone, under a `snapshot` for each content. The previous one stays, since the
state names it until this run has made its notes. A row without a key shows that a snapshot exists.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
{% import 'library/state/table.sql' as state %}
CREATE OR REPLACE PROCEDURE `{{ library }}.follow_keys`(
  p_flow {{ types.flow }}, p_lookup {{ types.dependency }}, p_key ARRAY<STRING>, p_previous INT64, p_content INT64,
  OUT p_changed_dates STRING
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_keys_id STRING DEFAULT {{ ids.own_table('p_flow.destination_id', 'keys') }};
  DECLARE v_old INT64 DEFAULT FARM_FINGERPRINT(FORMAT('%s %T %t', p_lookup.id, p_key, p_previous));
  DECLARE v_new INT64 DEFAULT FARM_FINGERPRINT(FORMAT('%s %T %t', p_lookup.id, p_key, p_content));
  DECLARE v_description STRING DEFAULT FORMAT('Hashes of the keys in the lookups of %s.', p_flow.destination_id);
  DECLARE v_destination {{ types.destination }};
  DECLARE v_has_old, v_has_new BOOL DEFAULT FALSE;

  CALL `{{ library }}.find_destination`(p_flow.destination_id, v_destination);
  IF v_destination.has_keys THEN
    EXECUTE IMMEDIATE FORMAT(
      'SELECT COUNTIF(snapshot = @old_snapshot) > 0, COUNTIF(snapshot = @new_snapshot) > 0 FROM `%s`', v_keys_id
    )
    INTO v_has_old, v_has_new
    USING v_old AS old_snapshot, v_new AS new_snapshot;
  END IF;

  SET p_changed_dates = NULL;
  IF v_has_old AND v_old != v_new AND v_destination.created_at IS NOT NULL THEN
    CALL `{{ library }}.find_changed_keys`(p_flow, p_lookup.id, p_key, v_old, p_changed_dates);
  END IF;

  IF NOT v_has_new AND NOT p_flow.options.dry_run THEN
    EXECUTE IMMEDIATE CONCAT(
      FORMAT('CREATE OR REPLACE TABLE `%s` %s', v_keys_id, {{ state.own_options('v_description') }}),
      FORMAT(
        ''' AS SELECT %d AS dependency, %d AS snapshot, key_hash, rows_hash
        FROM (SELECT key_hash, rows_hash FROM _SESSION.bqtools_lookup_keys UNION ALL SELECT NULL, NULL)''',
        p_lookup.dependency, v_new
      ),
      IF(
        v_destination.has_keys,
        FORMAT(
          ' UNION ALL SELECT * FROM `%s` WHERE snapshot = %d OR (dependency != %d AND dependency IN UNNEST(%T))',
          v_keys_id, v_old, p_lookup.dependency, ARRAY(SELECT d.dependency FROM UNNEST(p_flow.dependencies) AS d)
        ),
        ''
      )
    );
  END IF;
END
