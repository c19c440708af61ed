/*
Internal: a hash of a row's key, over a row called `bqtools_row`. In the destination, `array.field` is a field of
`bqtools_item`; in the lookup it is a column. Keys that differ only in type, case or padding get the same hash.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.key_sql`(p_key ARRAY<STRING>, p_is_destination BOOL)
RETURNS STRING
AS ((
  SELECT
    IFNULL(
      FORMAT(
        'FARM_FINGERPRINT(TO_JSON_STRING([%s]))',
        STRING_AGG(
          FORMAT(
            "IFNULL(LOWER(TRIM(COLLATE(CAST(%s.%s AS STRING), ''))), '')",
            IF(p_is_destination AND STRPOS(path, '.') > 0, 'bqtools_item', 'bqtools_row'),
            `{{ library }}.quoted`(REGEXP_EXTRACT(path, r'[^.]*$'))
          ),
          ', ' ORDER BY position
        )
      ),
      '0'
    )
  FROM UNNEST(p_key) AS path WITH OFFSET AS position
))
OPTIONS (description = {{ description | literal }})
