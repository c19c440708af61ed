/*
Internal: takes a swap from wherever it stands to its end. The caller holds the lease.

`bqtools_staged_<name>` holds the next records and the assertions to run, and exists only once the new table is whole.
With it the swap goes forward; without it, back. It is removed if the old table has been written to since, if BigQuery
refuses a rename or if an assertion fails, and `p_findings` then says why.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
{% import 'library/metadata/companions.sql' as companions %}
{% import 'library/report/outcomes.sql' as outcomes %}
CREATE OR REPLACE PROCEDURE `{{ library }}.finish_swap`(
  p_destination_id STRING, p_lease {{ types.lock }}, OUT p_findings {{ types.findings }}, OUT p_is_swapped BOOL
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_new_id STRING DEFAULT {{ ids.own_table('p_destination_id', 'new') }};
  DECLARE v_old_id STRING DEFAULT {{ ids.own_table('p_destination_id', 'old') }};
  DECLARE v_staged_id STRING DEFAULT {{ ids.own_table('p_destination_id', 'staged') }};
  DECLARE v_list_tables STRING DEFAULT FORMAT(
    '''SELECT
      IFNULL(ARRAY_AGG(t.id), []),
      MAX(IF(t.id = %T, t.modified_at, NULL)) > MAX(IF(t.id = %T, t.created_at, NULL)),
      MAX(IF(t.id = %T, t.created_at, NULL)) > MAX(IF(t.id = %T, t.created_at, NULL))
    FROM UNNEST(%s) AS t''',
    p_destination_id, v_staged_id, p_destination_id, v_staged_id,
    `{{ library }}.tables_sql`({{ companions.of('p_destination_id') }})
  );
  DECLARE v_tables ARRAY<STRING>;
  -- Whether the table under the destination's name was written to, or even created, after the swap was staged.
  DECLARE v_was_written, v_was_created BOOL;

  SET p_findings = [];
  SET p_is_swapped = FALSE;
  EXECUTE IMMEDIATE v_list_tables INTO v_tables, v_was_written, v_was_created;
  IF
    p_destination_id IN UNNEST(v_tables) AND v_old_id IN UNNEST(v_tables)
    AND (v_new_id IN UNNEST(v_tables) OR v_was_created)
  THEN
    RAISE USING MESSAGE = FORMAT(
      '%s was created while an unfinished swap had set the real table aside as %s. %s',
      p_destination_id, v_old_id, 'Drop or rename the former, and run again: that finishes or undoes the swap.'
    );
  END IF;
  IF v_staged_id IN UNNEST(v_tables) THEN
    BEGIN
      IF v_new_id IN UNNEST(v_tables) AND v_was_written THEN
        SET p_findings = {{ outcomes.written_during_swap }};
      ELSEIF v_new_id NOT IN UNNEST(v_tables) AND p_destination_id NOT IN UNNEST(v_tables) THEN
        SET p_findings = {{ outcomes.error('swap_undone', "'The new table was dropped.'") }};
      ELSEIF v_new_id IN UNNEST(v_tables) THEN
        IF p_destination_id IN UNNEST(v_tables) THEN
          CALL `{{ library }}.rename_table`(p_destination_id, v_old_id);
        END IF;
        CALL `{{ library }}.rename_table`(v_new_id, p_destination_id);
      END IF;
    EXCEPTION WHEN ERROR THEN
      SET p_findings = {{ outcomes.error('rename_refused', "CONCAT('BigQuery refused a rename: ', @@error.message)") }};
    END;
    IF ARRAY_LENGTH(p_findings) = 0 THEN
      CALL `{{ library }}.accept_successor`(p_destination_id, p_lease, p_findings, p_is_swapped);
    END IF;

    IF p_is_swapped THEN
      EXECUTE IMMEDIATE FORMAT('DROP TABLE IF EXISTS `%s`', v_old_id);
    ELSE
      CALL `{{ library }}.hold_lease`(p_lease);
    END IF;
    EXECUTE IMMEDIATE FORMAT('DROP TABLE `%s`', v_staged_id);
    EXECUTE IMMEDIATE v_list_tables INTO v_tables, v_was_written, v_was_created;
  END IF;

  IF v_old_id IN UNNEST(v_tables) THEN
    IF p_destination_id IN UNNEST(v_tables) THEN
      CALL `{{ library }}.rename_table`(p_destination_id, v_new_id);
    END IF;
    CALL `{{ library }}.rename_table`(v_old_id, p_destination_id);
  END IF;
  EXECUTE IMMEDIATE FORMAT('DROP TABLE IF EXISTS `%s`', v_new_id);
END
