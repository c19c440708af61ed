from datetime import timedelta

import pytest
from pydantic import ValidationError

from bqtools.config.schedule import Schedule
from bqtools.deploy.schedule_script import chains


@pytest.mark.parametrize(
    ("written", "sent", "days"),
    [
        ("every 24 hours", "every 24 hours", 1),
        ("Every  hour", "every 1 hours", 1 / 24),
        ("every 15 minutes", "every 15 minutes", 1 / 96),
        ("every day 09:00", "every day 09:07", 1),
        ("every day", "every day 00:07", 1),
        ("every mon, thu 23:30", "every mon,thu 23:30", 7),
        ("every 2 hours from 08:00 to 18:00", "every 2 hours from 08:07 to 18:07", 1),
        ("1st,3rd monday of month 15:30", "1st,3rd monday of month 15:30", 62),
        ("every wed,fri of jan,jun 13:15", "every wed,fri of jan,jun 13:15", 371),
        ("first sunday of quarter 00:00", "first sunday of quarter 00:07", 98),
        ("1,15 of month 6:15", "1,15 of month 6:15", 62),
    ],
)
def test_schedule_text_is_tidied_and_moved_off_the_hour(written, sent, days):
    schedule = Schedule(when=written)
    assert (schedule.when, schedule.longest_gap) == (sent, timedelta(days=days))


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ("*/5 * * * *", "cron"),
        ("every day 25:00", "not a schedule"),
        ("every someday 10:15", "not a schedule"),
        ("every 4 minutes", "at most every 5 minutes"),
        ("every 0 hours", "at most every 5 minutes"),
        ("every 7 minutes", "exactly on the hour"),
        ("every 30 minutes from 08:30 to 18:30", "exactly on the hour"),
    ],
)
def test_bad_schedule_text_is_refused(written, words):
    with pytest.raises(ValidationError, match=words):
        Schedule(when=written)


def test_flows_that_read_each_other_and_share_a_schedule_form_one_chain(load):
    project = load("""
        defaults:
          transform: a.sql
          schedule: {service_account: runner@acme-data.iam.gserviceaccount.com}
        flows:
          last: {source: m.middle, destination: m.last}
          middle: {source: m.first, destination: m.middle, schedule: every 1 hours}
          first: {source: r.a, destination: m.first}
          sibling: {source: m.first, destination: m.sibling}
          nightly: {source: m.last, destination: m.nightly, schedule: "every day 03:15"}
          by_hand: {source: m.last, destination: m.by_hand, schedule: false}
          apart: {source: r.b, destination: m.apart, schedule: every 1 hours}
          never: {source: r.c, destination: m.never}
        """)
    found = chains(project.flows)
    assert [[flow.name for flow in chain.flows] for chain in found] == [
        ["first", "middle", "last", "sibling"],
        ["nightly"],
        ["apart"],
    ]
    assert {chain.schedule.service_account for chain in found} == {"runner@acme-data.iam.gserviceaccount.com"}
