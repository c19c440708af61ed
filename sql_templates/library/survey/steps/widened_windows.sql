-- The sources that are read further now than when the lock row was written, with both windows.
SELECT *
FROM (
  SELECT
    now.source,
    now.lookback_days,
    now.lookahead_days,
{% for side in ('lookback', 'lookahead') %}
    GREATEST(
      CAST(JSON_VALUE(former.source_options, '$.{{ side }}_days') AS INT64),
      IFNULL(CAST(JSON_VALUE(wider.item, '$.{{ side }}_days') AS INT64), 0)
    ) AS former_{{ side }}{{ '' if loop.last else ',' }}
{% endfor %}
  FROM (
    SELECT f.*, @flow.sources[OFFSET(position)].id FROM UNNEST(@observation.sources) AS f WITH OFFSET AS position
  ) AS now
  CROSS JOIN (SELECT MAX(source_options) AS source_options FROM state) AS former
  LEFT JOIN (
    SELECT DISTINCT item FROM state, UNNEST(JSON_QUERY_ARRAY(source_options, '$.wider_windows')) AS item
  ) AS wider ON now.id = JSON_VALUE(wider.item, '$.id')
)
WHERE former_lookback < lookback_days OR former_lookahead < lookahead_days
