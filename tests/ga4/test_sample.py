from datetime import date, time

import pytest

from bqtools.ga4.sample import SampleExport
from bqtools.ga4.schema import EXPORT

DAY = date(2026, 3, 2)


@pytest.mark.slow
def test_every_kind_of_shard_holds_the_same_seeded_events(bq):
    export = SampleExport(bq.client, bq.dataset, events_per_day=1000, time_zone="Asia/Tokyo")
    tables = [export.write(DAY, "intraday", until=time(12)), export.write(DAY, "fresh"), export.write(DAY, late=True)]
    morning, whole, late = (
        {tuple(row.values()) for row in bq.query(f"SELECT event_timestamp, event_name, user_pseudo_id FROM `{table}`")}
        for table in tables
    )
    assert morning < whole < late
    assert 900 < len(whole) < 1100
    assert max(morning)[0] < 1772420400_000000 <= min(whole - morning)[0]  # Noon in Tokyo.
    assert [field.name for field in bq.client.get_table(tables[0]).schema] == [field.name for field in EXPORT]
