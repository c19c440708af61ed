"""The whole survey gives the same plan on ZetaSQL's evaluator as on the engine."""

import re

import pytest

from bqtools.library.routines import render_library
from bqtools.local import types
from bqtools.sql import literal
from tests.support.flows import Flow, days, observing
from tests.support.zetasql.evaluate import evaluate


def as_sql(value, kind: str) -> str:
    if value is None:
        return f"CAST(NULL AS {kind})"
    if isinstance(value, bytes):
        return f"FROM_HEX('{value.hex()}')"
    if element := types.element(kind):
        return f"{kind}[{', '.join(as_sql(each, element) for each in value)}]"
    if members := types.members(kind):
        return f"STRUCT({', '.join(f'{as_sql(value[name], part)} AS `{name}`' for name, part in members)})"
    return f"TIMESTAMP '{value.isoformat()}'" if kind == "TIMESTAMP" else f"CAST({literal(value)} AS {kind})"


@pytest.mark.slow
def test_a_history_with_every_kind_of_date(bq, engine):
    flow = Flow(bq, sharded=False).put({number: [1, 2, 3, 4] for number in range(1, 15)}).define_window(1, 0)
    flow.run(lookback_days=1)
    flow.drop(1, 6, 7).put({4: [1, 2, 3], 11: [5, 6, 7, 8], 17: [1]})

    surveys = []

    def keep_survey(step):
        if step.kind == "query" and "batched_dates AS (" in step.text:
            values = {name: as_sql(each.value, each.type) for name, each in step.parameters.items()}
            surveys.append((step.text, values))

    with observing(engine, keep_survey):
        result = flow.run(lookback_days=1, batch_days=4, dry_run=True)
    [(text, values)] = surveys
    sql = re.sub(r"@(\w+)", lambda name: values[name[1]], text)
    [row] = evaluate(bq, sql, render_library(bq.library))

    plan = row["plan"]
    assert plan["dates"] == result["dates"] == days(4, 5, 6, 11, 12, 15, 16, 17)
    assert [batch["dates"] for batch in plan["batches"]] == [days(4, 5, 6, 11), days(12, 15, 16, 17)]
    assert plan["source_bytes"] == result["source_bytes"]
    assert [each["message"] for each in plan["findings"]] == [each["message"] for each in result["findings"]]
    assert {each["code"]: each["dates"] for each in plan["findings"]} == {
        "first_loss": days(1, 2),
        "held": days(1, 2),
        "in_doubt": days(7, 8),
    }
