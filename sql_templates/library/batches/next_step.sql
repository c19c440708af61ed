/*
Internal: what to do after a try that did not simply build its whole batch. One date's trouble is its own.

- Findings that name dates set those aside, and the rest is tried again.
- A failure that names no date may lie with one date, with the batch's size or with every date. So single dates are
  tried. Once one succeeds, the rest is halved. If five fail, so would the others, and they are left to the next run.
- An error that has nothing to do with the dates stops the run.

`p_tried` is the batch, or one date of it. `findings` are those that stand, and `batches` what is left to do.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.next_step`(
  p_batch {{ types.batch }}, p_tried ARRAY<DATE>, p_outcome {{ types.outcome }}
)
RETURNS {{ types.next_step }}
AS ((
  SELECT AS STRUCT
    IF(gives_up, ARRAY_CONCAT(findings, [`{{ library }}.date_finding`('untried', rest, NULL)]), findings) AS findings,
    ARRAY(
      SELECT AS STRUCT
        ARRAY_AGG(one_date ORDER BY one_date) AS dates, p_batch.is_update, p_batch.replaces_rows,
        p_batch.lookup_risk, probes_left
      FROM UNNEST(rest) AS one_date WITH OFFSET AS position
      WHERE NOT gives_up AND NOT must_stop
      GROUP BY is_split AND 2 * position >= ARRAY_LENGTH(rest)
      ORDER BY MIN(position)
    ) AS batches,
    must_stop,
    has_failed AS has_failed_dates,
    ARRAY(
      SELECT one_date FROM UNNEST(findings) AS f, UNNEST(f.dates) AS one_date WHERE f.code = 'in_doubt'
    ) AS halved_dates,
    ARRAY(
      SELECT one_date FROM UNNEST(findings) AS f, UNNEST(f.dates) AS one_date WHERE f.code = 'lookup_shrank'
    ) AS drained_dates
  FROM (
    SELECT
      *,
      has_failed AND IFNULL(p_batch.probes_left <= 1, FALSE) AND ARRAY_LENGTH(rest) > 3 AS gives_up,
      p_batch.probes_left IS NOT NULL AND NOT has_failed AS is_split,
      CASE
        WHEN p_batch.probes_left IS NULL THEN IF(ARRAY_LENGTH(rest) = ARRAY_LENGTH(p_batch.dates), 5, NULL)
        WHEN has_failed THEN p_batch.probes_left - 1
      END AS probes_left
    FROM (
      SELECT
        findings,
        must_stop,
        NOT must_stop AND EXISTS(SELECT 1 FROM UNNEST(findings) AS f WHERE f.level = 'error') AS has_failed,
        ARRAY(
          SELECT one_date
          FROM UNNEST(ARRAY_CONCAT(p_batch.dates, p_outcome.dates, named)) AS one_date
          GROUP BY one_date
          HAVING COUNT(*) = 1
          ORDER BY one_date
        ) AS rest
      FROM (
        SELECT
          findings,
          EXISTS(SELECT 1 FROM UNNEST(findings) AS f WHERE f.code = 'refused') AS must_stop,
          ARRAY(SELECT one_date FROM UNNEST(findings) AS f, UNNEST(f.dates) AS one_date) AS named
        FROM (
          SELECT ARRAY(
            SELECT f
            FROM UNNEST(p_outcome.findings) AS f WITH OFFSET AS position
            WHERE
              ARRAY_LENGTH(p_outcome.dates) > 0
              OR f.code IN ('refused', 'in_doubt', 'lookup_shrank', 'source_shrank')
              OR (f.level = 'error' AND (f.code = 'assertion' OR ARRAY_LENGTH(p_tried) = 1))
            ORDER BY position
          ) AS findings
        )
      )
    )
  )
))
OPTIONS (description = {{ description | literal }})
