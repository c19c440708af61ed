"""The one place where clients of Google's APIs are made."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import google.auth
import requests
from google.auth import impersonated_credentials
from google.auth.credentials import AnonymousCredentials, Credentials
from google.auth.transport.requests import AuthorizedSession
from google.cloud import bigquery

from bqtools.cloud.patient_client import Client
from bqtools.cloud.retrying import is_unreachable
from bqtools.errors import BqtoolsError
from bqtools.version import __version__

if TYPE_CHECKING:
    from google.cloud.bigquery_datatransfer import DataTransferServiceClient

__all__ = ["Client", "Connection", "emulator_endpoint", "location_of"]

_CLOUD_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
# BigQuery reads a table on Google Sheets with the caller's own token.
SCOPES = [_CLOUD_SCOPE, "https://www.googleapis.com/auth/drive.readonly"]


def emulator_endpoint() -> str | None:
    """The URL in BIGQUERY_EMULATOR_HOST, where a bare `host:port` means HTTP."""
    host = os.environ.get("BIGQUERY_EMULATOR_HOST", "").strip().rstrip("/")
    return (host if "://" in host else f"http://{host}") if host else None


class _EmulatorSession(AuthorizedSession):
    def request(self, *args: Any, **kwargs: Any) -> Any:
        """An engine that refuses the connection is not running, so waiting for it would not help."""
        try:
            return super().request(*args, **kwargs)  # type: ignore[no-untyped-call]
        except requests.ConnectionError as error:
            if not is_unreachable(error):
                raise  # A connection that was made and then dropped is worth a retry.
            raise BqtoolsError(
                "Nothing answers at BIGQUERY_EMULATOR_HOST: start `bqtools local serve` on that port, "
                "or unset the variable to use BigQuery."
            ) from error


class _EmulatorClient(Client):
    def _ensure_bqstorage_client(self, *args: Any, **kwargs: Any) -> None:
        """Reading a result as Arrow would otherwise call Google's Storage API, whatever the endpoint."""


@dataclass(frozen=True)
class Connection:
    """Who pays, as whom, and under which limits."""

    project: str
    impersonate: str | None = None
    """A service account to act as."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """Put on every job."""
    max_bytes_billed: int | None = None
    """BigQuery fails a statement that would bill more."""
    endpoint: str | None = field(default_factory=emulator_endpoint)
    """An emulator. With one, requests are anonymous and go nowhere else."""

    @cached_property
    def credentials(self) -> Credentials:
        if self.endpoint:
            return AnonymousCredentials()
        credentials, _ = google.auth.default(scopes=[_CLOUD_SCOPE] if self.impersonate else SCOPES)
        if self.impersonate:
            return impersonated_credentials.Credentials(credentials, self.impersonate, SCOPES)
        return credentials

    def bigquery(self, location: str | None = None) -> Client:
        """A client whose jobs run in `location`."""
        labels = {"bqtools": __version__.replace(".", "_"), **self.labels}
        queries = bigquery.QueryJobConfig(labels=labels)
        if self.max_bytes_billed is not None:
            queries.maximum_bytes_billed = self.max_bytes_billed
            queries.script_options = bigquery.ScriptOptions(statement_byte_budget=self.max_bytes_billed)
        return (_EmulatorClient if self.endpoint else Client)(
            project=self.project,
            credentials=self.credentials,
            _http=_EmulatorSession(self.credentials) if self.endpoint else None,  # type: ignore[no-untyped-call]
            location=location and location_of(location),
            default_query_job_config=queries,
            default_load_job_config=bigquery.LoadJobConfig(labels=labels),
            client_options={"api_endpoint": self.endpoint},
        )

    def transfers(self) -> "DataTransferServiceClient":
        """A client of the Data Transfer API, which holds the scheduled queries."""
        try:
            from google.cloud.bigquery_datatransfer import DataTransferServiceClient
        except ImportError as error:
            raise BqtoolsError(
                "Schedules need an extra: run pip install '.[schedule]' in a clone of bqtools"
            ) from error
        return DataTransferServiceClient(
            credentials=self.credentials, transport="rest", client_options={"api_endpoint": self.endpoint}
        )


def location_of(region: str) -> str:
    """A region as BigQuery spells it: `EU`, `US`, `europe-west1`."""
    return region.lower() if "-" in region else region.upper()
