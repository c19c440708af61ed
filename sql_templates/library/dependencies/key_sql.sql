/*
Internal: a hash of a row's key, over a row called `bqtools_row`. In the destination, `array.field` is a field of
`bqtools_item`; in the lookup it is a column. Keys that some join could take for equal get the same hash: those that
differ only in type, in padding, or in what a collation may ignore. That costs at worst a needless rebuild.
*/
{% set ignored = '[\\p{C}\\p{M}\\p{Hiragana}\\p{Katakana}]' %}
CREATE OR REPLACE FUNCTION `{{ library }}.key_sql`(p_key ARRAY<STRING>, p_is_destination BOOL)
RETURNS STRING
AS ((
  SELECT
    IFNULL(
      FORMAT(
        'FARM_FINGERPRINT(TO_JSON_STRING([%s]))',
        STRING_AGG(
          FORMAT(
            r"""IFNULL(TRIM(REGEXP_REPLACE(
              NORMALIZE_AND_CASEFOLD(COLLATE(CAST(%s.%s AS STRING), ''), NFKD), r'{{ ignored }}', ''
            )), '')""",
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
