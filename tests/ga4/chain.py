"""A GA4 export, its events table and the models on it, deployed in a sandbox."""

from dataclasses import dataclass
from datetime import date, timedelta

from bqtools.ga4.events import Ga4Events
from bqtools.sql import ResourceId
from bqtools.transform import FlowContext, Transform, transform_routines

FIRST, LAST = date(2020, 1, 1), date(2026, 12, 31)


def at(day, time="12:00"):
    """A time on the given day, counted from 1 January 2026 as day 1."""
    return f"{date(2025, 12, 31) + timedelta(day)} {time}"


def day_of(value):
    return (value - date(2025, 12, 31)).days


@dataclass(frozen=True)
class Step:
    source: ResourceId
    destination: ResourceId
    transform: Transform

    @property
    def function(self):
        return f"{self.destination}_transform"

    def select(self, start=FIRST, end=LAST):
        return f"SELECT * FROM `{self.function}`(DATE '{start}', DATE '{end}')"


class Chain:
    """Each table is filled by its transform as it is added. With `flows`, run_flow does the filling."""

    def __init__(self, bq, events=None, name="events", flows=False):
        self.bq, self.flows, self.steps = bq, flows, {}
        self.events = events or Ga4Events(daily_quality=False)
        self.table = self._add(name, self.events, ResourceId.parse(bq.id("events_")), None).destination

    def add(self, name, model):
        return self._add(name, model, self.table, self.events)

    def rows(self, name, model):
        return self.bq.query(f"SELECT * FROM `{self.add(name, model).destination}`")

    def run(self):
        """Run every flow, upstream first, and return the dates that each built."""
        return {name: self._run(step)["dates"] for name, step in self.steps.items()}

    def _add(self, name, model, source, upstream):
        destination = ResourceId.parse(self.bq.id(name))
        transform = model.compile(FlowContext(self.bq.library, source, destination, upstream=upstream))
        for helper in transform.helpers:
            self._build(Step(helper.source, helper.destination, helper.transform))
        return self._build(Step(transform.source or source, destination, transform))

    def _build(self, step):
        self.steps[step.destination.name] = step
        function, options, *_ = transform_routines(step.transform.pinned(self.bq.library), step.destination)
        if self.flows:
            self.bq.deploy([function, options])
            self.bq.query(
                f"CALL {self.bq.routine('create_destination')}('{step.function}', '{step.destination}', NULL)"
            )
            self._run(step)
        else:
            self.bq.deploy([function])
            partition = step.transform.destination_table_options["partition_expression"]
            self.bq.query(f"CREATE OR REPLACE TABLE `{step.destination}` PARTITION BY {partition} AS {step.select()}")
        return step

    def _run(self, step):
        return self.bq.run_flow(step.source, step.function, step.destination)


def by_day(rows):
    """Export rows as daily shards."""
    shards = {}
    for row in rows:
        shards.setdefault(row["event_date"], []).append(row)
    return dict(sorted(shards.items()))


def unordered(rows):
    return sorted(map(repr, rows))
