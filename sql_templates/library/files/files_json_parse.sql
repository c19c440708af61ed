/*
Internal: parse JSON text, or return NULL if it is not JSON.

An integer of 20 digits or more becomes a string, because the JSON type would round it.

- `text`: the JSON text.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.files_json_parse`(text STRING) RETURNS JSON
AS (
  SAFE.PARSE_JSON(
    IF(
      REGEXP_CONTAINS(text, r'\d{20}'),
      -- A replacement cannot be conditional, so every token gets two marks, and only those around an integer stay.
      -- Valid JSON text never holds the mark, which is a control character.
      REPLACE(
        REPLACE(
          REGEXP_REPLACE(
            text, r'("(?:[^"\\]|\\.)*"|-?\d+[.eE][\d.eE+-]*)|(-?\d{20,})', '\\1' || CHR(1) || '\\2' || CHR(1)
          ),
          CHR(1) || CHR(1), ''
        ),
        CHR(1), '"'
      ),
      text
    ),
    wide_number_mode => 'round'
  )
)
OPTIONS (description = {{ description | literal }})
