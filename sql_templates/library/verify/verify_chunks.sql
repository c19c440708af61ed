/*
Internal: compares the chosen dates, a chunk at a time. Where some differ, it evaluates the transform again, and
compares anew without the columns that changed. That takes a statement of its own: in one, the time stands still.
*/
{% import 'library/types.sql' as types %}
{% import 'library/verify/types.sql' as verify_types with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.verify_chunks`(
  p_flow {{ types.flow }}, p_chunks ARRAY<{{ verify_types.chunk }}>, p_ignored ARRAY<STRING>,
  OUT p_verdicts {{ verify_types.verdicts }}, OUT p_left_out {{ verify_types.left_out }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_layout {{ types.layout }};
  DECLARE v_columns {{ types.columns }};
  DECLARE v_readers {{ verify_types.readers }};
  DECLARE v_chunk {{ verify_types.chunk }};
  DECLARE v_first, v_second {{ verify_types.comparisons }};
  DECLARE v_unstable {{ verify_types.unstable }};
  DECLARE v_done INT64 DEFAULT 0;
  DECLARE v_problem STRING;

  CALL `{{ library }}.describe_table`(p_flow.destination_id, v_layout);
  CALL `{{ library }}.describe_transform`(p_flow.transform_id, v_columns);
  SET (v_problem, p_left_out) = (
    SELECT AS STRUCT
      CASE
        WHEN COUNTIF(LOWER(c.name) = LOWER(v_layout.date_column)) = 0
          THEN FORMAT(
            '%s is not partitioned by day on a column of the transform. Rebuild it with execution_mode full.',
            p_flow.destination_id
          )
        ELSE (
          SELECT CONCAT('ignore_columns lists ', MIN(listed), ', which is no column of the transform. Correct it.')
          FROM UNNEST(p_ignored) AS listed
          WHERE LOWER(listed) NOT IN (SELECT LOWER(known.name) FROM UNNEST(v_columns) AS known)
        )
      END AS problem,
      ARRAY(
        SELECT AS STRUCT listed AS name, 'ignored' AS reason FROM UNNEST(p_ignored) AS listed
        UNION ALL
        SELECT AS STRUCT m.key AS name, 'settled' AS reason
        FROM UNNEST(`{{ library }}.json_members`(p_flow.options.settle_updates)) AS m
      ) AS left_out
    FROM UNNEST(v_columns) AS c
  );
  IF v_problem IS NOT NULL THEN
    RAISE USING MESSAGE = v_problem;
  END IF;
  CALL `{{ library }}.choose_readers`(v_layout, v_columns, p_flow.options.on_schema_change, p_left_out, v_readers);

  SET p_verdicts = [];
  WHILE v_done < ARRAY_LENGTH(p_chunks) DO
    SET v_chunk = p_chunks[OFFSET(v_done)];
    SET v_done = v_done + 1;
    SET v_unstable = NULL;
    CALL `{{ library }}.compare_rows`(p_flow, v_layout, v_readers, v_chunk, FALSE, v_first);
    IF EXISTS(
      SELECT 1 FROM UNNEST(v_first) AS c
      WHERE COALESCE(c.stored.extra_row, c.stored.missing_row, c.ranged.extra_row, c.ranged.missing_row) IS NOT NULL
    ) THEN
      CALL `{{ library }}.compare_rows`(p_flow, v_layout, v_readers, v_chunk, TRUE, v_second);
      SET v_unstable = `{{ library }}.unstable_parts`(v_chunk, v_readers.names, v_first, v_second);
      IF ARRAY_LENGTH(v_unstable.columns) > 0 THEN
        CALL `{{ library }}.choose_readers`(
          v_layout, v_columns, p_flow.options.on_schema_change, ARRAY_CONCAT(v_readers.left_out, v_unstable.columns),
          v_readers
        );
        CALL `{{ library }}.compare_rows`(p_flow, v_layout, v_readers, v_chunk, FALSE, v_first);
      END IF;
    END IF;
    SET p_verdicts = ARRAY_CONCAT(
      p_verdicts,
      `{{ library }}.date_verdicts`(v_chunk, v_first, v_unstable.dates, LENGTH(TO_JSON_STRING(p_verdicts)) < 50000)
    );
  END WHILE;
  SET p_left_out = v_readers.left_out;
END
