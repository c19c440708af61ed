"""The dataset in which the probes work, and which is removed whatever happens."""

import secrets
import threading
from collections.abc import Callable
from concurrent.futures import Future
from datetime import timedelta
from itertools import count
from typing import Any, TypeVar

from google.api_core.exceptions import ClientError
from google.cloud import bigquery

from bqtools.cloud.explain import explain
from bqtools.cloud.jobs import Tell
from bqtools.errors import BqtoolsError
from bqtools.operations.probes.jobs import Done, Jobs
from bqtools.text import size

T = TypeVar("T")

PREFIX = "bqtools_scratch_"
LABEL = "bqtools_scratch"
_TABLE_LIFE = timedelta(days=1)


class Scratch:
    def __init__(self, client: bigquery.Client) -> None:
        self.client = client
        self.jobs = Jobs(client)
        self._token = secrets.token_hex(6)
        self.dataset = f"{client.project}.{PREFIX}{self._token}"
        self._is_to_be_removed = False
        self._numbers = count(1)
        self._shared: dict[object, Future[Any]] = {}
        self._lock = threading.Lock()

    def new_id(self, name: str) -> str:
        """An id with which no other begins, so that it can be the prefix of shards."""
        with self._lock:
            return f"{self.dataset}.t{next(self._numbers)}_{name}"

    def run(self, sql: str, **settings: Any) -> Done:
        return self.jobs.run(sql, **settings)

    def shared(self, make: Callable[["Scratch"], T]) -> T:
        """What several probes need. The first to ask makes it; the others wait, and get its result or its error."""
        mine: Future[T] = Future()
        with self._lock:
            made: Future[T] = self._shared.setdefault(make, mine)
        if made is mine:
            try:
                mine.set_result(make(self))
            except BaseException as error:
                mine.set_exception(error)
        return made.result()

    def create(self) -> None:
        # An answer may get lost, so only a refusal proves that there is nothing to remove.
        self._is_to_be_removed = True
        try:
            created = self.client.create_dataset(self._definition(), exists_ok=True)
        except ClientError:
            self._is_to_be_removed = False
            raise
        if created.labels.get(LABEL) != self._token:
            self._is_to_be_removed = False
            raise BqtoolsError(f"{self.dataset} exists already, and was left alone. Try again.")

    def remove(self, tell: Tell) -> list[str]:
        """Returns what went wrong. It also tells, since after Ctrl-C nobody looks at that."""
        if not self._is_to_be_removed:
            return []
        try:
            self.client.delete_dataset(self.dataset, delete_contents=True, not_found_ok=True)
        except Exception as error:
            fix = f"DROP SCHEMA `{self.dataset}` CASCADE"
            tell(f"the scratch dataset is left; remove it with {fix}")
            return [f"Could not remove the scratch dataset: {explain(error) or error} Run {fix} yourself."]
        tell(f"removed {self.dataset}; {size(self.jobs.bytes_billed)} billed")
        return []

    def _definition(self) -> bigquery.Dataset:
        dataset = bigquery.Dataset(bigquery.DatasetReference.from_string(self.dataset))
        dataset.location = self.client.location
        dataset.description = "Made by `bqtools doctor --live`, which removes it. If it is still here, delete it."
        dataset.labels = {LABEL: self._token}
        dataset.default_table_expiration_ms = _TABLE_LIFE // timedelta(milliseconds=1)
        return dataset
