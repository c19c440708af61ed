import contextlib
import re

import pytest
from click.testing import CliRunner

import bqtools.local
from bqtools.cli import main


@pytest.mark.slow
def test_the_demo_tells_the_whole_story(engine, monkeypatch):
    # A process has one engine, so the demo borrows the running one.
    monkeypatch.setattr(bqtools.local, "Engine", lambda: contextlib.nullcontext(engine))
    monkeypatch.setattr(engine.meter, "prices_jobs", True)  # Put back afterwards, since the demo turns it off.
    try:
        result = CliRunner().invoke(main, ["demo"])
    finally:
        engine.set_clock(None)
    assert result.exit_code == 0, result.output
    full, new_day, rewritten, idle, *_ = re.findall(r"^   (\w+), [\d,]+ rows written(.*)$", result.output, re.MULTILINE)
    assert full == ("ok", "; new: 2026-02-28 to 2026-03-07")
    assert new_day == ("ok", "; settle: 2026-03-05; changed: 2026-03-07; new: 2026-03-08")
    assert rewritten == ("ok", "; changed: 2026-03-02 to 2026-03-04")
    assert idle == ("idle", "")
    assert re.search(r"Paid Search +\d+ +\d+ +[\d,]+", result.output)
