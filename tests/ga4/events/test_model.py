"""Fitting the model to the export that is there."""

import pytest

from bqtools.ga4.events import Ga4Events
from bqtools.sql import ResourceId
from bqtools.transform import FlowContext


def context_in(dataset):
    return FlowContext(dataset, ResourceId.parse(f"{dataset}.events_"), ResourceId.parse(f"{dataset}.clean"))


@pytest.mark.parametrize(
    ("suffixes", "absent"),
    [
        (["fresh_20260101", "20260101_backup"], {"daily"}),
        (["intraday_20260101", "19700101"], {"daily", "fresh"}),
        (["20260101"], {"fresh"}),
        (["20260101", "fresh_20260102"], set()),
    ],
)
def test_it_finds_the_kinds_whose_wildcard_would_match_nothing(bq, suffixes, absent):
    for suffix in suffixes:
        bq.query(f"CREATE TABLE `{bq.id('events_' + suffix)}` (event_name STRING)")
    assert Ga4Events().fitted(context_in(bq.dataset), bq.client).absent_export_types == absent


def test_a_dataset_that_is_missing_changes_nothing(bq):
    context = context_in(bq.new_dataset(create=False))
    assert Ga4Events().fitted(context, bq.client) == context
