"""Which text counts as a call to the library."""

import pytest

from bqtools.library.calls import linked, pinned
from bqtools.library.routines import content_name, deployed_id

LIBRARY = "acme-data.eu"


@pytest.mark.parametrize(
    "name",
    [
        "`acme-data.eu.url_path`",
        "acme-data.eu.url_path",
        "`acme-data.eu`.url_path",
        "`acme-data`.eu.`url_path`",
        "eu.url_path",
        "`eu.url_path`",
    ],
)
def test_every_spelling_of_a_call_is_pinned(name):
    wanted = f"SELECT `acme-data.eu.{content_name('url_path')}` (url)"
    assert pinned(f"SELECT {name} (url)", LIBRARY) == wanted
    assert pinned(wanted, LIBRARY) == wanted


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 'acme-data.eu.url_path(url)' -- `acme-data.eu.url_path`(url)",
        "SELECT `other.eu.url_path`(url), `other`.`eu`.url_path(url), `other`.eu.url_path(url)",
        "SELECT big-acme-data.eu.url_path(url), tools_eu.url_path(url), `x.com:acme-data.eu.url_path`(url)",
        "SELECT `acme-data.eu.my_own`(url), `acme-data.eu.url_path_2`(url)",
        "SELECT eu.url_path FROM pages AS eu",
    ],
)
def test_other_text_stays_as_it_is(sql):
    assert pinned(sql, LIBRARY) == sql


def test_a_script_calls_internal_routines_by_their_deployed_ids():
    script = "CALL `acme-data.eu.create_destination`(); CALL `acme-data.eu.run_flow`()"
    internal = deployed_id(LIBRARY, "create_destination")
    assert internal.name.startswith("_create_destination_")
    assert linked(script, LIBRARY) == f"CALL `{internal}`(); CALL `acme-data.eu.run_flow`()"
