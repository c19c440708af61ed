{% import 'library/ids.sql' as ids with context %}
-- One row: what the rows depend on now, and which inputs cannot be watched.
--
-- Where no deploy has listed the names in the SQL, those that start with a project or dataset must be among the
-- lookups or definitions. With no lookups at all, any name may be a table.
SELECT
  STRUCT(
    BIT_XOR(IF(kind = 'lookup', 0, FARM_FINGERPRINT(FORMAT('%d %t', dependency, content)))) AS definition,
    BIT_XOR(IF(kind = 'lookup', FARM_FINGERPRINT(FORMAT('%d %t', dependency, content)), 0)) AS inputs,
    FARM_FINGERPRINT(
      TO_JSON_STRING([
        JSON_VALUE(@flow.table_options, '$.partition_expression'),
        TO_JSON_STRING(JSON_QUERY(@flow.table_options, '$.clustering_column_list')),
        JSON_VALUE(@flow.table_options, '$.partition_expiration_days')
      ])
    ) AS layout,
    FARM_FINGERPRINT(TO_JSON_STRING(@flow.options.assertions)) AS assertions,
    CURRENT_DATE(@flow.options.time_zone) AS local_date
  ) AS hashes,
  STRING_AGG(IF(is_versioned, NULL, id), ', ' ORDER BY id) AS unversioned_ids,
  (
    SELECT STRING_AGG(DISTINCT name, ', ' ORDER BY name LIMIT 10)
    FROM dependencies AS d, UNNEST(d.names) AS name, (
      SELECT ARRAY_CONCAT_AGG(SPLIT({{ ids.dataset('known_id') }}, '.')) AS names
      FROM (SELECT id AS known_id FROM dependencies UNION ALL SELECT @flow.destination_id)
    ) AS places
    WHERE
      @flow.options.definitions.hashes IS NULL AND ARRAY_LENGTH(@flow.options.definitions.names) = 0
      AND (
        ARRAY_LENGTH(@flow.options.lookups) = 0 OR STRPOS(name, '-') > 0
        OR SPLIT(name, '.')[OFFSET(0)] IN UNNEST(places.names)
      )
      AND NOT STARTS_WITH(name, '{{ library }}.')
      AND STRPOS(
        TO_JSON_STRING(STRUCT(@flow.options.lookups, @flow.options.definitions)), CONCAT(RTRIM(name, '*'), '"')
      ) = 0
  ) AS undeclared_names,
  ARRAY(SELECT AS STRUCT id, method, pulse FROM pulses ORDER BY id) AS pulses,
  ARRAY(
    SELECT i.id FROM UNNEST(`{{ library }}.input_tables`(@flow)) AS i WHERE i.id NOT IN (SELECT p.id FROM pulses AS p)
  ) AS unprobed,
  EXISTS(
    SELECT 1
    FROM pulses AS now
    INNER JOIN (SELECT p.* FROM UNNEST(@memory.attempt.pulses) AS p) AS was ON now.id = was.id
    WHERE now.pulse != was.pulse
  ) AS has_streamed
FROM dependencies
