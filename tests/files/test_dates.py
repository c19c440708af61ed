from datetime import date, datetime

import pytest

from bqtools.files.dates import file_date

MODIFIED = datetime.fromisoformat("2030-06-01T23:30:00-02:00")


@pytest.mark.parametrize(
    "name",
    [
        "exports/ga4/daily/2025-01-02/part-0.json",
        "events_20250102.json.gz",
        "events_2025_01_02.json",
        "2025/01/02/13/a.json",
        "year=2025/month=1/day=2/a.json",
        "dump-20250102T101500Z.json",
        "dump-20250102101500.json",
        "backfill-2026-03-04/events_20250102_exported_20250103.json",
        "2025-01-02/20200304-aaaa-bbbb-cccc-0123456789ab.json",
        "20259999_20250102.json",
    ],
)
def test_the_date_comes_from_the_name(name):
    assert file_date(name, MODIFIED) == date(2025, 1, 2)


@pytest.mark.parametrize(
    "name", ["a.json", "1920250102.json", "analytics_20250102/a.json", "2025-02-30.json", "1609057547789405.json"]
)
def test_otherwise_it_is_the_modification_date_in_utc(name):
    assert file_date(name, MODIFIED) == date(2030, 6, 2)
