"""Lookups on Google Sheets. The engine has none, so a proxy presents a table as one."""

import pytest

from tests.support.proxy import refusal, reply
from tests.support.workspace import SELECT


def as_a_sheet(call):
    sheet = {"sourceFormat": "GOOGLE_SHEETS", "sourceUris": ["https://docs.google.com/spreadsheets/d/abc"]}
    return reply(call.forward().get_json() | {"type": "EXTERNAL", "externalDataConfiguration": sheet})


@pytest.mark.slow
def test_a_sheet_is_tried_with_this_login_and_the_runner_is_remembered(space, proxy):
    def row_access():
        [found] = [each for each in space.project.doctor() if each.check == "row access"]
        return f"{found.level}: {found.message}".replace(space.dataset, "~")

    space.shard(1, 1)
    space.query("CREATE TABLE `~.targets` (k INT64)")
    space.write({"joined": f"{SELECT} AND n IN (SELECT k FROM `~.targets`)"}, orders={"transform": "joined.sql"})
    proxy.on("GET .*/tables/targets$", as_a_sheet, times=None)
    assert row_access().startswith("note: ~.targets is a file on Google Drive")

    denial = refusal(403, "accessDenied", "Access Denied: Permission denied while getting Drive credentials.")
    proxy.on(r"POST .* SELECT \* FROM \S+targets`$", denial, times=None)
    assert "a login with the Drive scope" in row_access()
