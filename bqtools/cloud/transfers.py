"""Requests to the Data Transfer API, with time-outs and retries. Its client repeats few of them, and only briefly."""

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from google.api_core.exceptions import NotFound
from google.protobuf.json_format import ParseError

from bqtools.cloud import retrying
from bqtools.cloud.retrying import GaveUp, Patience
from bqtools.errors import BqtoolsError

if TYPE_CHECKING:
    from google.cloud.bigquery_datatransfer import DataTransferServiceClient, TransferConfig


class ScheduledQueries:
    def __init__(self, client: "DataTransferServiceClient") -> None:
        self._client, self._patience = client, Patience()
        self._once: dict[str, Any] = {"retry": None, "timeout": retrying.TIMEOUT_SECONDS}

    def under(self, parent: str) -> list["TransferConfig"]:
        return self._patience.ask(partial(self._listed, parent))

    def create(self, request: dict[str, Any]) -> None:
        """The API takes no id, so a second request would make a second query. It is sent only if there is no first."""
        query, is_first_try = request["transfer_config"]["params"]["query"], True

        def create_if_missing() -> None:
            nonlocal is_first_try
            existing = [] if is_first_try else self._listed(request["parent"])
            is_first_try = False
            if not any((config.params or {}).get("query") == query for config in existing):
                self._client.create_transfer_config(request, **self._once)

        try:
            self._patience.ask(create_if_missing)
        except GaveUp as error:
            if not error.may_have_arrived:
                raise
            raise GaveUp(f"{error} The scheduled query may exist; the next deploy will look.") from error

    def update(self, request: dict[str, Any]) -> None:
        self._patience.ask(partial(self._client.update_transfer_config, request, **self._once))

    def delete(self, name: str) -> None:
        with suppress(NotFound):
            self._patience.ask(partial(self._client.delete_transfer_config, name=name, **self._once))

    def _listed(self, parent: str) -> list["TransferConfig"]:
        request = {"parent": parent, "data_source_ids": ["scheduled_query"]}
        try:
            return list(self._client.list_transfer_configs(request, **self._once))
        except ParseError as error:
            raise BqtoolsError(
                "The answer did not come from the Data Transfer API: look for a proxy or a sign-in page on the way."
            ) from error
