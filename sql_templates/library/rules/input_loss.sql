/*
Internal: how an input that a date was built from is lost, or NULL if the date may follow the source. Metadata cannot
tell retention from correction, so this leans to keeping, and a loss on record stands until the input grows back.

- `expired`: it left whole, from the oldest end. Routine.
- `trimmed`: it is leaving piece by piece, from the oldest end: by the hour, or as an earlier date did. Routine.
- `shrunk`: the oldest date has lost rows. In doubt. If the user keeps the history, it becomes `trimmed`.
- `doubtful`: any other loss. `is_deletion` may still find that it was on purpose.
- `accepted`: a doubtful loss of which the user has kept the history.

`p_around` describes the source's other dates; survey/steps/surroundings.sql defines its fields.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.input_loss`(
  p_was {{ types.recorded_input }},
  p_now {{ types.current_input }},
  p_trend STRING,
  p_around STRUCT<
    is_oldest BOOL, is_only_date BOOL, is_recent BOOL, stray_rows_before INT64, follows_loss BOOL, follows_gap BOOL,
    follows_trimming BOOL, is_in_thinned_part BOOL, source_was_emptied BOOL, usual_rows INT64
  >
)
RETURNS STRING
AS (
  CASE
    -- Whatever fills the source knows best. But a DELETE by hand next to a loss may be retention.
    WHEN p_now.upstream_says = 'built' THEN NULL
    WHEN p_now.upstream_says = 'edited' AND NOT p_around.follows_loss THEN NULL
    WHEN p_now.upstream_says = 'lost' THEN IFNULL(p_was.loss, 'doubtful')
    WHEN p_trend = 'better' THEN NULL

    WHEN p_was.loss IS NOT NULL THEN CASE
      WHEN p_trend IN ('gone', 'beheaded') THEN p_was.loss
      WHEN p_now.is_streaming AND p_now.kind = 'intraday' THEN NULL
      -- It is back once it has regained half of what it lost. One row is not enough, unless that is all it ever had.
      WHEN
        2 * p_now.row_count >= IFNULL(p_was.row_count, p_around.usual_rows) + p_was.fewest_rows
        AND (p_now.row_count > p_was.fewest_rows + 1 OR (p_was.row_count = 1 AND p_was.fewest_rows = 0))
        THEN NULL
      ELSE p_was.loss
    END

    WHEN p_trend = 'whole' THEN NULL
    WHEN p_trend = 'gone' THEN IF(p_around.is_oldest AND NOT p_around.source_was_emptied, 'expired', 'doubtful')

    -- With no rows on record, the source's usual size has to do. An adopted input has no version, and may never have
    -- been larger. One of format 1 is known to have changed.
    WHEN p_trend = 'unknown' THEN CASE
      WHEN p_around.is_oldest AND p_now.hours > 0 AND (p_now.hours & 1) = 0 AND NOT p_around.is_only_date THEN 'trimmed'
      WHEN p_now.kind = 'partition' AND p_around.follows_gap THEN 'doubtful'
      WHEN p_around.is_only_date OR p_now.row_count >= p_around.usual_rows THEN NULL
      WHEN p_now.kind = 'partition' AND p_around.is_oldest AND p_was.version IS NOT NULL THEN 'doubtful'
      WHEN 2 * p_now.row_count >= p_around.usual_rows THEN NULL
      WHEN p_around.is_oldest OR p_around.follows_gap THEN 'doubtful'
      WHEN p_was.version IS NOT NULL AND NOT p_around.is_recent THEN 'doubtful'
    END

    -- A shard that exists is taken at its word, unless it has lost most of its rows where retention is at work: late
    -- rows may stand in place of one that expired, or old shards are being thinned. Under five rows show no pattern.
    WHEN p_now.kind != 'partition' THEN IF(
      2 * p_now.row_count < p_was.row_count AND (
        p_around.follows_loss OR (
          p_was.row_count >= 5 AND (p_around.is_in_thinned_part OR (p_around.is_oldest AND NOT p_around.is_only_date))
        )
      ),
      'doubtful',
      NULL
    )

    WHEN p_around.is_oldest AND (p_trend = 'beheaded' OR p_around.follows_trimming) THEN 'trimmed'
    WHEN p_now.row_count >= p_was.row_count THEN NULL
    -- A few stray rows before it do not stop a date from being the oldest.
    WHEN (p_around.is_oldest OR 2 * p_around.stray_rows_before < p_was.row_count) AND NOT p_around.is_only_date
      THEN 'shrunk'
    WHEN p_around.is_in_thinned_part AND 4 * p_now.row_count < 3 * p_was.row_count THEN 'doubtful'
    WHEN 2 * p_now.row_count >= p_was.row_count THEN NULL
    ELSE 'doubtful'
  END
)
OPTIONS (description = {{ description | literal }})
