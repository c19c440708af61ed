/*
Internal: what has become of an input since a date was built from it.

- `gone`: it has vanished, or only a worse kind of shard is left, or the whole source is empty.
- `beheaded`: its first hour has vanished.
- `shrunk`: it has fewer rows.
- `unknown`: it has changed, and its rows are not on record.
- `better`: a better kind of shard has taken its place.
- `whole`: anything else.
*/
{% import 'library/types.sql' as types %}
{% import 'library/sources/kinds.sql' as kinds %}
CREATE OR REPLACE FUNCTION `{{ library }}.input_trend`(
  p_was {{ types.recorded_input }}, p_now {{ types.current_input }}, p_source_is_empty BOOL
)
RETURNS STRING
AS (
  CASE
    WHEN p_was.kind IS NULL THEN 'whole'
    -- Metadata may show no rows in a shard that is streamed to. Any other empty input had nothing to lose.
    WHEN p_was.row_count = 0 AND p_was.kind != 'intraday' THEN 'whole'
    WHEN IFNULL({{ kinds.rank('p_now.kind') }} > {{ kinds.rank('p_was.kind') }}, TRUE) THEN 'gone'
    WHEN p_source_is_empty AND IFNULL(p_was.row_count > 0, TRUE) THEN 'gone'
    WHEN p_now.kind != p_was.kind THEN 'better'
    WHEN p_was.row_count IS NULL THEN 'unknown'
    -- `x & -x` is the lowest bit of x.
    WHEN p_was.hours > 0 AND (p_was.hours & -p_was.hours & p_now.hours) = 0 THEN 'beheaded'
    WHEN p_now.row_count < p_was.row_count THEN 'shrunk'
    ELSE 'whole'
  END
)
OPTIONS (description = {{ description | literal }})
