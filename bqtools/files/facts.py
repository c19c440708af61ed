"""What is on record about a flow's files. Reading it bills nothing, and needs neither the store nor an extra."""

from dataclasses import asdict, dataclass, field
from datetime import date, datetime
from typing import Any

from google.api_core.exceptions import NotFound
from google.cloud import bigquery

from bqtools.library.own_tables import FILES_FORMAT, check_format, files_table
from bqtools.sql import ResourceId
from bqtools.stores.location import object_url
from bqtools.text import plural


@dataclass(frozen=True, order=True)
class Broken:
    store: str
    object_name: str
    error: str

    @property
    def name(self) -> str:
        return object_url(self.store, self.object_name)

    def __str__(self) -> str:
        return f"{self.name}: {self.error}"


@dataclass(frozen=True, slots=True)
class Fingerprint:
    version: str | None
    size: int | None
    file_date: date
    events: int
    events_field: str | None
    landing_id: str | None
    recorded_at: datetime


@dataclass
class Record:
    landed: dict[tuple[str, str], Fingerprint] = field(default_factory=dict)
    """By store and object name."""
    broken: list[Broken] = field(default_factory=list)


def read_record(client: bigquery.Client, destination: ResourceId) -> Record | None:
    """The files table, or None if it does not exist."""
    try:
        table = client.get_table(str(files_table(destination)))
    except NotFound:
        return None
    check_format(table, FILES_FORMAT)
    record = Record()
    for row in client.list_rows(table):
        values = dict(row.items())
        store, object_name, error = values.pop("store"), values.pop("object_name"), values.pop("error")
        if error:
            record.broken.append(Broken(store, object_name, error))
        elif object_name:
            record.landed[store, object_name] = Fingerprint(**values)
    record.broken.sort()
    return record


@dataclass(frozen=True)
class FileFacts:
    files: int
    events: int
    bytes: int
    newest_file_date: date | None
    last_landed_at: datetime | None
    broken: list[Broken]
    """The files that the last ingest could not land."""

    def summary(self) -> str:
        newest = f", newest {self.newest_file_date}" if self.newest_file_date else ""
        broken = f"; {len(self.broken):,} broken" if self.broken else ""
        return f"{plural(self.files, 'file')} landed, {plural(self.events, 'event')}{newest}{broken}"

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def file_facts(client: bigquery.Client, destination: ResourceId) -> FileFacts | None:
    """Totals for `bqtools status`, or None before the flow's tables exist."""
    if (record := read_record(client, destination)) is None:
        return None
    landed = record.landed.values()
    return FileFacts(
        files=len(landed),
        events=sum(file.events for file in landed),
        bytes=sum(file.size or 0 for file in landed),
        newest_file_date=max((file.file_date for file in landed), default=None),
        last_landed_at=max((file.recorded_at for file in landed), default=None),
        broken=record.broken,
    )
