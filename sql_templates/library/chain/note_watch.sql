/*
Internal: adds a flow's watch to `bqtools_watches`, if it says something new. The table is only added to, so scripts
never wait for each other, and its old rows expire.

The look came before the run, so a change in between leaves a fingerprint that no later look has.
*/
{% import 'library/chain/types.sql' as chain %}
{% import 'library/state/table.sql' as state %}
CREATE OR REPLACE PROCEDURE `{{ library }}.note_watch`(
  p_watches_id STRING, p_destination_id STRING, p_look {{ chain.look }}, p_watch {{ chain.watch }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_was_looked_at BOOL DEFAULT IFNULL(p_look.watched_hash = FARM_FINGERPRINT(p_watch.watched), FALSE);
  DECLARE v_fingerprint INT64 DEFAULT IF(v_was_looked_at AND p_watch.idle_until IS NOT NULL, p_look.fingerprint, NULL);
  DECLARE v_is_created BOOL DEFAULT FALSE;

  IF v_was_looked_at AND (v_fingerprint IS NULL OR p_look.is_idle) THEN
    RETURN;
  END IF;

  LOOP
    BEGIN
      EXECUTE IMMEDIATE FORMAT(
        """INSERT INTO `%s` (destination_id, noted_at, fingerprint, watch)
        VALUES (@destination_id, CURRENT_TIMESTAMP(), @fingerprint, @watch)""",
        p_watches_id
      )
      USING p_destination_id AS destination_id, v_fingerprint AS fingerprint, p_watch AS watch;
      RETURN;
    EXCEPTION WHEN ERROR THEN
      IF v_is_created THEN
        RAISE USING MESSAGE = FORMAT(
          'The work is done, but %s could not be written. It is safe to drop. %s', p_watches_id, @@error.message
        );
      END IF;
      SET v_is_created = TRUE;
      CALL `{{ library }}.create_if_missing`(
        p_watches_id,
        CONCAT(
          '(destination_id STRING, noted_at TIMESTAMP, fingerprint INT64, watch {{ chain.watch }})',
          " DEFAULT COLLATE '' PARTITION BY DATE(noted_at) ",
          {{ state.own_options("'What each flow of a script looks at.'", more='partition_expiration_days = 3') }}
        )
      );
    END;
  END LOOP;
END
