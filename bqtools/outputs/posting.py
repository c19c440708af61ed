"""Deliver a date by HTTP POST."""

import hashlib
import os
import re
from collections.abc import Iterator
from datetime import date
from itertools import islice

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from bqtools.errors import BqtoolsError
from bqtools.outputs.due import WHOLE_TABLE
from bqtools.outputs.options import ENVIRONMENT_VARIABLE, Output
from bqtools.sql import ResourceId
from bqtools.version import __version__

_TIMEOUT_SECONDS = (10, 120)
_WORTH_REPEATING = (408, 425, 429, 500, 502, 503, 504)
_ABOUT_THE_ROWS = (400, 409, 413, 422)


class PostError(BqtoolsError):
    """The receiver cannot be reached, or takes nothing."""


class RowsRefusedError(PostError):
    """The receiver refused these rows, and may take others."""


class _Retry(Retry):
    def parse_retry_after(self, retry_after: str) -> float:
        """Some servers send a fraction of a second, or nonsense. Neither is a reason to give up."""
        try:
            return super().parse_retry_after(retry_after)
        except InvalidHeader:
            return float(retry_after) if re.fullmatch(r"\d{1,4}\.\d+", retry_after) else 0


class Poster(requests.Session):
    """Its errors repeat neither the url nor a header, as both can hold secrets."""

    def __init__(self, output: Output, table: ResourceId) -> None:
        super().__init__()
        self._output, self._table = output, table
        retry = _Retry(
            output.retries,
            allowed_methods=["POST"],
            status_forcelist=_WORTH_REPEATING,
            backoff_factor=1,
            raise_on_status=False,
        )
        for scheme in ("http://", "https://"):
            self.mount(scheme, HTTPAdapter(max_retries=retry))
        # With no `auth`, an entry in ~/.netrc would replace the Authorization header.
        self.auth = lambda request: request
        self.headers["User-Agent"] = f"bqtools/{__version__}"
        self.headers["Content-Type"] = "application/json" if output.format == "json" else "application/x-ndjson"
        self.headers.update({name: _expand(value) for name, value in output.headers.items()})

    def send_date(self, day: date, version: str, rows: Iterator[str], count: int) -> None:
        """Send `count` rows of JSON in batches. A date without rows is one empty batch."""
        dated = {} if day == WHOLE_TABLE else {"Bqtools-Date": str(day)}
        batches = max(1, -(-count // self._output.batch_rows))
        for number in range(1, batches + 1):
            batch = list(islice(rows, self._output.batch_rows))
            text = f"[{','.join(batch)}]" if self._output.format == "json" else "".join(f"{row}\n" for row in batch)
            headers = {**dated, "Bqtools-Version": version, "Bqtools-Batch": f"{number}/{batches}"}
            key = hashlib.sha256("\n".join([str(self._table), *headers.values(), text]).encode()).hexdigest()
            self._post(text.encode(), {**headers, "Idempotency-Key": key})

    def _post(self, body: bytes, headers: dict[str, str]) -> None:
        url, batch = self._output.url, f"batch {headers['Bqtools-Batch']} of {headers.get('Bqtools-Date', 'the table')}"
        try:
            # A redirect would turn the POST into a GET, or take the headers to another host.
            response = self.post(url, body, headers=headers, timeout=_TIMEOUT_SECONDS, allow_redirects=False)
        except (requests.RequestException, UnicodeError) as error:
            raise PostError(f"{batch} was not sent ({type(error).__name__}): check the url and the headers") from None
        if not 200 <= response.status_code < 300:
            hint = {3: "put the final address in `url`", 4: "check `url`, `headers`, `format` and `batch_rows`"}
            failure = RowsRefusedError if response.status_code in _ABOUT_THE_ROWS else PostError
            fix = hint.get(response.status_code // 100, "deliver again when the receiver has recovered")
            raise failure(f"{batch} got HTTP {response.status_code} {response.reason}: {fix}")


def _expand(text: str) -> str:
    def value(match: re.Match[str]) -> str:
        if found := os.environ.get(match[1], "").strip():
            return found
        raise PostError(f"the environment variable {match[1]} is empty: set it")

    return ENVIRONMENT_VARIABLE.sub(value, text)
