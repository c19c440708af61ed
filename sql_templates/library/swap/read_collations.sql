/*
Internal: gives the strings among a successor's fields the collations that they have in the table that it replaces, and
reads that table's default collation. A new string is left to that default, unless the successor is clustered on it.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/tables/paths.sql' as paths %}
{% import 'library/tables/types.sql' as table_types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.read_collations`(
  p_table_id STRING, p_clustering ARRAY<STRING>, INOUT p_fields {{ table_types.fields }}, OUT p_default STRING
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_collated, v_exact ARRAY<STRING>;
  DECLARE v_unfit STRING;

  EXECUTE IMMEDIATE FORMAT(
    '''SELECT
      (
        SELECT IF(COUNTIF(default_collation_name = 'und:ci') > 0, 'und:ci', '')
        FROM `%s`.INFORMATION_SCHEMA.TABLES WHERE table_name = %T
      ),
      IFNULL(ARRAY_AGG(IF(is_collated, path, NULL) IGNORE NULLS), []),
      IFNULL(ARRAY_AGG(IF(is_collated, NULL, path) IGNORE NULLS), []),
      STRING_AGG(IF(is_collated AND is_clustered, path, NULL), ' and ')
    FROM (
      SELECT
        LOWER(field_path) AS path, collation_name = 'und:ci' AS is_collated,
        LOWER(field_path) IN UNNEST(SPLIT(@clustering)) AS is_clustered
      FROM `%s`.INFORMATION_SCHEMA.COLUMN_FIELD_PATHS WHERE table_name = %T
    )''',
    {{ ids.dataset('p_table_id') }}, {{ ids.name('p_table_id') }},
    {{ ids.dataset('p_table_id') }}, {{ ids.name('p_table_id') }}
  )
  INTO p_default, v_collated, v_exact, v_unfit
  USING LOWER(ARRAY_TO_STRING(p_clustering, ',')) AS clustering;
  IF v_unfit IS NOT NULL THEN
    RAISE USING MESSAGE = FORMAT(
      '%s cannot be clustered on %s, which has a collation. Cluster on other columns, or build into another table.',
      p_table_id, v_unfit
    );
  END IF;
  IF p_default = '' AND ARRAY_LENGTH(v_collated) = 0 THEN
    RETURN;
  END IF;

  SET v_exact = ARRAY_CONCAT(v_exact, SPLIT(LOWER(ARRAY_TO_STRING(p_clustering, ','))));
  SET p_fields = ARRAY(
    SELECT AS STRUCT
      f.path,
      REGEXP_REPLACE(
        f.data_type,
        r'^((?:ARRAY<)?STRING)',
        CASE
          WHEN {{ paths.plain('f.path') }} IN UNNEST(v_collated) THEN r"\1 COLLATE 'und:ci'"
          WHEN {{ paths.plain('f.path') }} IN UNNEST(v_exact) THEN r"\1 COLLATE ''"
          ELSE r'\1'
        END
      ) AS data_type
    FROM UNNEST(p_fields) AS f WITH OFFSET AS position
    ORDER BY position
  );
END
