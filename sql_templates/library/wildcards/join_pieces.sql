/*
Internal: for each faulty wildcard, a query that gives the rows of its pieces, with `_TABLE_SUFFIX`, in one schema. That
has every field of the pieces that the run needs, in the type of the latest. It gives NULL if there are too many.
*/
{% import 'library/tables/types.sql' as table_types %}
{% import 'library/types.sql' as types %}
{% import 'library/metadata/result_cache.sql' as result_cache %}
{% import 'library/wildcards/types.sql' as wildcard_types %}
{% macro describe(name) -%}
FORMAT(
  '''SELECT `{{ library }}.struct_fields`(row_type)
  FROM (SELECT TYPEOF((SELECT AS STRUCT * FROM `%s.%s` WHERE FALSE LIMIT 0)) AS row_type)
  WHERE {{ result_cache.bypass }}''',
  p_dataset_id, {{ name }}
)
{%- endmacro %}
CREATE OR REPLACE PROCEDURE `{{ library }}.join_pieces`(
  p_dataset_id STRING, p_faults {{ wildcard_types.faults }}, p_used_pattern STRING, OUT p_queries ARRAY<STRING>
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_formats ARRAY<STRUCT<format_key INT64, giver_name STRING, is_wanted BOOL>> DEFAULT ARRAY(
    SELECT AS STRUCT p.format_key, MIN(p.giver_name) AS giver_name, COUNT(p.wanted_date) > 0 AS is_wanted
    FROM UNNEST(p_faults.pieces) AS p
    GROUP BY p.format_key
    ORDER BY MAX(p.wanted_date) DESC, MAX(p.giver_name) DESC
  );
  DECLARE v_index INT64 DEFAULT 0;
  DECLARE v_schemas ARRAY<STRUCT<columns {{ types.columns }}>> DEFAULT [];
  DECLARE v_columns, v_target {{ types.columns }};
  DECLARE v_changes {{ types.changes }};
  DECLARE v_pieces {{ table_types.pieces }};
  DECLARE v_lists ARRAY<STRUCT<format_key INT64, select_list STRING>> DEFAULT [];

  SET p_queries = NULL;
  IF
    IFNULL(ARRAY_LENGTH(v_formats), 0) NOT BETWEEN 1 AND {{ wildcard_types.max_formats }}
    OR ARRAY_LENGTH(p_faults.pieces) > {{ wildcard_types.max_pieces }}
  THEN
    RETURN;
  END IF;

  WHILE v_index < ARRAY_LENGTH(v_formats) DO
    EXECUTE IMMEDIATE {{ describe('v_formats[OFFSET(v_index)].giver_name') | indent(4) }} INTO v_columns;
    SET v_schemas = ARRAY_CONCAT(v_schemas, [STRUCT(v_columns AS columns)]);
    IF v_index = 0 THEN
      SET v_target = v_columns;
    ELSEIF v_formats[OFFSET(v_index)].is_wanted THEN
      SET v_changes = `{{ library }}.field_changes`(v_columns, v_target);
      SET v_target = `{{ library }}.merged_columns`(v_target, v_changes);
    END IF;
    SET v_index = v_index + 1;
  END WHILE;

  SET v_index = 0;
  WHILE v_index < ARRAY_LENGTH(v_formats) DO
    SET v_changes = `{{ library }}.field_changes`(v_schemas[OFFSET(v_index)].columns, v_target);
    SET v_pieces = `{{ library }}.exact_pieces`(v_changes, p_used_pattern, v_formats[OFFSET(v_index)].giver_name);
    SET v_lists = ARRAY_CONCAT(
      v_lists,
      ARRAY(
        SELECT AS STRUCT
          v_formats[OFFSET(v_index)].format_key,
          STRING_AGG(
            FORMAT('%s AS `%s`', IFNULL(converted.text, FORMAT('bqtools_row.`%s`', c.name)), c.name),
            ', ' ORDER BY c.position
          ) AS select_list
        FROM (SELECT t.name, position FROM UNNEST(v_target) AS t WITH OFFSET AS position) AS c
        LEFT JOIN (SELECT n.name, n.text FROM UNNEST(`{{ library }}.nest_sql`(v_pieces)) AS n) AS converted
          ON LOWER(c.name) = LOWER(converted.name)
      )
    );
    SET v_index = v_index + 1;
  END WHILE;

  SET p_queries = ARRAY(
    SELECT STRING_AGG(query, '\nUNION ALL\n' ORDER BY query)
    FROM (
      SELECT
        named.position,
        FORMAT(
          'SELECT %s, bqtools_row.bqtools_suffix AS _TABLE_SUFFIX FROM (\n%s\n) AS bqtools_row',
          list.select_list, STRING_AGG(piece.query, '\nUNION ALL ' ORDER BY piece.query)
        ) AS query
      FROM (SELECT id, position FROM UNNEST(p_faults.wildcards) AS id WITH OFFSET AS position) AS named
      INNER JOIN (SELECT p.* FROM UNNEST(p_faults.pieces) AS p) AS piece ON named.id = piece.wildcard
      INNER JOIN (SELECT l.* FROM UNNEST(v_lists) AS l) AS list ON piece.format_key = list.format_key
      GROUP BY named.position, list.format_key, list.select_list
    )
    GROUP BY position
    ORDER BY position
  );
END
