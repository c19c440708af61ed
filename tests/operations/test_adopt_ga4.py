"""Adoption of a table that is shaped as ga4-export-fixer's, whose structs differ from ours in fields and order."""

import pytest
from google.cloud.bigquery import LoadJobConfig

from tests.ga4.export import SCHEMA, event

URL = "https://a.com/p?token=secret&utm_source=news"
OLD = f"""
CREATE TABLE `~.old` PARTITION BY event_date AS
SELECT
  DATE(2026, 1, day) AS event_date, UNIX_MICROS(TIMESTAMP(DATETIME(2026, 1, day, 12, 0, 0))) AS event_timestamp,
  'purchase' AS event_name, 'u1' AS user_pseudo_id, 'u17' AS session_id, '{URL}' AS page_location,
  STRUCT('a.com' AS hostname, '/p' AS path, '?token=secret&utm_source=news' AS query,
    [STRUCT('?token' AS key, 'secret' AS value)] AS query_params) AS landing_page,
  ARRAY(
    SELECT AS STRUCT key, STRUCT(text AS string_value, 0 AS int_value, 0.0 AS float_value, 0.0 AS double_value) AS value
    FROM UNNEST(['color', 'email', 'link']) AS key WITH OFFSET AS i
    JOIN UNNEST(['red', 'secret@a.com', '{URL}']) AS text WITH OFFSET AS j ON i = j
  ) AS event_params,
  STRUCT('t1' AS transaction_id, 9.5 AS purchase_revenue) AS ecommerce,
  STRUCT('cpc' AS medium, 'sale' AS name, 'google' AS source) AS user_traffic_source,
  TIMESTAMP(IF(day = 5, '2026-01-09', '2026-01-20')) AS row_inserted_timestamp,
  day != 9 AS data_is_final,
  IF(day = 7, 'intraday', 'daily') AS export_type
FROM UNNEST([1, 2, 3, 5, 7, 9]) AS day
"""


@pytest.mark.slow
@pytest.mark.parametrize("collation", ["", "und:ci"])
def test_history_gets_the_columns_that_models_need_and_loses_what_the_flow_leaves_out(space, collation):
    for day in (3, 5, 7, 9):
        rows = [event(f"2026-01-0{day} 12:00", "purchase", session=7)]
        config = LoadJobConfig(schema=SCHEMA)
        space.client.load_table_from_json(rows, f"{space.dataset}.events_2026010{day}", job_config=config).result()
    model = {
        "daily_quality": False,
        "included_export_types": {"intraday": False},
        "excluded_columns": ["items", "device", "geo", "app_info", "publisher", "user_properties", "page"],
        "event_params_to_columns": [{"name": "color"}],
        "excluded_event_params": ["email"],
        "strip_url_params": ["token"],
    }
    space.query(f"ALTER SCHEMA `~` SET DEFAULT COLLATE '{collation}'")
    space.deploy(events={"source": "~.events_", "transform": None, "ga4_events": model})
    space.at("21 08:00")
    space.query(OLD)

    report = space.json("adopt events --yes --from ~.old")
    rebuilt = {entry["date"][-1] for entry in report["next_run"]["reasons"] if entry["reason"] == "stale"}
    assert rebuilt == {"5", "7", "9"}
    assert "event_user_id" in report["unfilled"]

    columns = (
        "ga_session_id, is_repeated_purchase, color, user_traffic_source.name, ecommerce.purchase_revenue, "
        "landing_page.query_params[OFFSET(0)].key, ARRAY_LENGTH(event_params)"
    )
    assert space.query(f"SELECT {columns} FROM `~.events` WHERE event_date < '2026-01-03' ORDER BY event_date") == [
        (7, False, "red", "sale", 9.5, "utm_source", 1),
        (7, True, "red", "sale", 9.5, "utm_source", 1),
    ]
    assert space.query("SELECT 1 FROM `~.events` AS e WHERE TO_JSON_STRING(e) LIKE '%secret%'") == []
    assert space.query("SELECT event_id FROM `~.events` WHERE event_date = '2026-01-03'") == space.query(
        "SELECT event_id FROM `~.events_transform`('2026-01-03', '2026-01-03')"
    )
