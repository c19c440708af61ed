"""sqlfluff on the SQL that the models render. Their templates need options, so `sqlfluff lint` leaves them out."""

from pathlib import Path

import pytest

from bqtools.files.actions import Actions
from bqtools.ga4.events import Ga4Events
from bqtools.ga4.items import Ga4Items
from bqtools.ga4.sessions import Ga4Sessions
from bqtools.ga4.transactions import Ga4Transactions
from bqtools.sql import ResourceId
from bqtools.transform import FlowContext


@pytest.mark.parametrize(
    ("model", "source"),
    [
        (Ga4Events(), "events_"),
        (Ga4Sessions(), "events"),
        (Ga4Transactions(), "events"),
        (Ga4Items(), "events"),
        (Actions.model_validate([]), "raw"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_rendered_sql_follows_the_rules(request, model, source):
    if not request.config.getoption("long"):
        pytest.skip("sqlfluff is slow on long queries: pass --long")
    from sqlfluff.core import FluffConfig, Linter

    # Macros expand on one line, so the limit on length is for templates alone.
    overrides = {"templater": "raw", "exclude_rules": "LT05,LT12,LT13"}
    linter = Linter(config=FluffConfig.from_path(str(Path(__file__).parents[1]), overrides=overrides))
    tables = (ResourceId("acme-data", "ga4", name) for name in (source, "built"))
    transform = model.compile(FlowContext("acme-data.eu", *tables))
    queries = [transform.sql, *(each.sql for each in transform.checks), *(h.transform.sql for h in transform.helpers)]

    found = [violation for sql in queries for violation in linter.lint_string(sql).get_violations()]

    assert [f"line {each.line_no}: {each.rule_code()} {each.desc()}" for each in found] == []
