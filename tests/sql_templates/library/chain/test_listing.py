"""What run_flows takes, and how one flow's trouble stays its own."""

import pytest
from google.api_core.exceptions import BadRequest

from tests.sql_templates.library.chain.support import Script, entry
from tests.support.flows import Flow, observing

SOUND = {"source": "p1.raw.a_", "transform": "p1.marts.t", "destination": "p1.marts.a"}


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([], "from 1 to 200 flows"),
        ([SOUND] * 201, "from 1 to 200 flows"),
        ([SOUND, {**SOUND, "sorce": "x"}], "Entry 2 of flows has the unknown key sorce"),
        ([{**SOUND, "kind": "dated"}], 'has the kind "dated"'),
        ([{**SOUND, "kind": "table"}], "needs a source if its kind is incremental"),
        ([{**SOUND, "exports": {"url": "gs://a"}}], "exports that are not a list"),
        ([{**SOUND, "destination": "a`b"}], "A destination in flows is .*not an id"),
    ],
)
def test_a_bad_list_is_refused_before_any_flow_runs(bq, entries, message):
    with pytest.raises(BadRequest, match=message):
        bq.query(Script(bq, *entries).sql)


@pytest.mark.slow
def test_a_flow_that_fails_holds_no_other_back_and_is_never_skipped(bq):
    broken, sound = Flow(bq, name="broken").put({1: [1]}), Flow(bq, name="sound").define()
    script = Script(bq, entry(broken, name="it's \\ broken"), sound)
    for _ in range(3):
        with pytest.raises(BadRequest, match=r"flows failed\nit's \\ broken: The transform .* does not exist"):
            script.run()
    assert sound.rows() == {1: [1]}
    broken.define()
    assert script.run() == ["ok", "unchanged"]


@pytest.mark.slow
def test_a_flow_is_not_skipped_while_its_export_is_behind(bq, engine):
    flow = Flow(bq).put({1: [1]}).define()
    url = f"gs://lake/{bq.dataset}"
    script = Script(bq, entry(flow, exports=[{"url": url, "format": "jsonl"}]))

    def fail(step):
        if "bqtools_deliveries_" in step.text and step.kind == "query":
            raise RuntimeError("no access")

    with observing(engine, fail):
        for _ in range(3):
            with pytest.raises(BadRequest, match="no access"):
                script.run()
    assert script.run() == ["idle"]
    assert len(list(engine.storage_path(url).rglob("part-*"))) == 1
    script.settle()
