from datetime import UTC, datetime


def test_safe_parse_timestamp_gives_null_for_text_that_does_not_match(bq):
    rows = bq.query(
        "SELECT SAFE.PARSE_TIMESTAMP('%d.%m.%Y', text, 'Europe/Helsinki') AS parsed"
        " FROM UNNEST(['02.01.2025', 'soon']) AS text ORDER BY text"
    )
    assert [row["parsed"] for row in rows] == [datetime(2025, 1, 1, 22, tzinfo=UTC), None]
