"""BigQuery matches a struct argument by position, so a caller and its callee must never change one at a time."""

import re

from bqtools.library import routines

LIBRARY = "acme-data.eu"


def rendered():
    routines._source.cache_clear()
    try:
        return {routine.id.name: routine.ddl for routine in routines.render_library(LIBRARY)}
    finally:
        routines._source.cache_clear()


def test_a_struct_that_gains_a_field_replaces_no_routine_that_another_calls(monkeypatch):
    old, render = rendered(), routines.render_template

    def with_a_field(path, **variables):
        text = render(path, **variables)
        return text.replace("STRUCT<", "STRUCT<added INT64, ", 1) if path.endswith("/take_lock.sql") else text

    monkeypatch.setattr(routines, "render_template", with_a_field)
    new = rendered()
    replaced = {name for name in old.keys() & new.keys() if old[name] != new[name]}
    assert "run_flow" in replaced
    for name, ddl in old.items():
        assert replaced.isdisjoint(set(re.findall(rf"`{LIBRARY}\.(\w+)`\(", ddl)) - {name}), name
