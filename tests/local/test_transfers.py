"""The stand-in for the Data Transfer API, against that API's reference."""

import pytest
from google.api_core.exceptions import BadRequest, NotFound

from bqtools.cloud.client import Connection

PARENT = "projects/transfer-tests/locations/eu"
CONFIG = {"display_name": "one", "data_source_id": "scheduled_query", "params": {"query": "SELECT 1"}}


@pytest.fixture(scope="module")
def transfers(engine):
    return Connection("transfer-tests", endpoint=engine.endpoint).transfers()


def test_configs_are_listed_by_location_in_pages(transfers):
    parent = PARENT.replace("/eu", "/us")
    names = {transfers.create_transfer_config(parent=parent, transfer_config=CONFIG).name for _ in range(3)}
    pages = list(transfers.list_transfer_configs({"parent": parent, "page_size": 2}).pages)
    assert [len(page.transfer_configs) for page in pages] == [2, 1]
    assert {config.name for page in pages for config in page.transfer_configs} == names
    assert not names & {config.name for config in transfers.list_transfer_configs(parent=PARENT)}


def test_a_patch_changes_only_the_fields_in_its_mask(transfers):
    name = transfers.create_transfer_config(parent=PARENT, transfer_config=CONFIG).name
    changes = {"name": name, "display_name": "two", "disabled": True}
    patched = transfers.update_transfer_config(transfer_config=changes, update_mask={"paths": ["disabled"]})
    assert (patched.display_name, patched.disabled) == ("one", True)
    with pytest.raises(BadRequest):
        transfers.update_transfer_config(transfer_config=changes, update_mask={"paths": ["data_source_id"]})
    transfers.delete_transfer_config(name=name)
    with pytest.raises(NotFound):
        transfers.get_transfer_config(name=name)
