import json
from datetime import date, timedelta
from itertools import count

import pytest
from ruamel.yaml import YAML

from bqtools.files.actions import Actions
from bqtools.files.tables import table_statements
from bqtools.library.own_tables import raw_table
from bqtools.library.routines import render_library
from bqtools.sql import ResourceId, literal
from bqtools.transform import FlowContext, transform_routines
from tests.support.zetasql.evaluate import evaluate


class Bench:
    """Runs actions, written as YAML, over events that it puts in a raw table."""

    def __init__(self, bq):
        self.bq = bq
        self.destination = ResourceId.parse(bq.id("result"))
        self.raw = raw_table(self.destination)
        self.days = (date(2025, 1, 1) + timedelta(days) for days in count())
        bq.query(table_statements(self.destination)[self.raw])

    def compile(self, actions, **variables):
        context = FlowContext(self.bq.library, self.raw, self.destination, variables)
        return Actions.model_validate(YAML(typ="safe").load(actions)).compile(context)

    def land(self, events):
        """Each event is a dict, or JSON text. Returns their date."""
        day = next(self.days)
        texts = [event if isinstance(event, str) else json.dumps(event) for event in events]
        rows = ", ".join(f"({literal(day)}, 'file', 'a.json', {i}, {literal(text)})" for i, text in enumerate(texts, 1))
        self.bq.query(f"INSERT `{self.raw}` (file_date, store, object_name, position, data) VALUES {rows}")
        return day

    def __call__(self, actions, events, *, second_opinion=False, **variables):
        """The transform's rows in the order of the file. `second_opinion` also has ZetaSQL evaluate them."""
        day, transform = literal(self.land(events)), self.compile(actions, **variables)
        function = transform_routines(transform, self.destination).transform
        self.bq.deploy([function])
        rows = _in_order(self.bq.query(f"SELECT * FROM `{function.id}`({day}, {day})"))
        if second_opinion:
            # ZetaSQL cannot evaluate a table function whose CTEs use its arguments.
            sql = transform.sql.replace("BETWEEN start_date AND end_date", f"= {day}")
            assert rows == _in_order(evaluate(self.bq, sql, render_library(self.bq.library)))
        return rows


def _in_order(rows):
    return sorted(rows, key=lambda row: [value or 0 for name, value in row.items() if name.endswith("position")])


@pytest.fixture(scope="package")
def apply(open_sandbox):
    with open_sandbox() as bq:
        yield Bench(bq)
