"""Land a flow's new and changed files in its raw table."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from datetime import date
from io import BufferedReader
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from google.cloud import bigquery

from bqtools.errors import ConfigError
from bqtools.files.dates import file_date
from bqtools.files.facts import Broken, Fingerprint, Record, read_record
from bqtools.files.source import Files
from bqtools.sql import ResourceId
from bqtools.stores import needs_extra
from bqtools.stores.location import object_url
from bqtools.text import plural

with needs_extra():
    from bqtools.files.landing import land, prepare_tables, record_broken
    from bqtools.files.reading import BrokenFileError, read_events
    from bqtools.files.staging import Batch, StagedFile
    from bqtools.stores.objects import SMALL_FILE_BYTES, StoredFile, StoreError, open_prefix

_DOWNLOADS_AT_ONCE = 16
# They are sent as one query parameter, and a request holds 10 MB.
_MAX_BROKEN_ON_RECORD = 5_000
_Download = Callable[[], tuple[StoredFile, BufferedReader]]


@dataclass
class IngestReport:
    listed: int = 0
    due: int = 0
    """New, changed or replayed files."""
    landed: int = 0
    events: int = 0
    load_jobs: int = 0
    broken: list[Broken] = field(default_factory=list)
    dry_run: bool = False

    def summary(self) -> str:
        if self.dry_run:
            return f"would land {self.due:,} of {plural(self.listed, 'file')}"
        broken = f"; {len(self.broken):,} broken" if self.broken else ""
        return f"landed {self.landed:,} of {plural(self.listed, 'file')}, {plural(self.events, 'event')}{broken}"

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def ingest(
    client: bigquery.Client,
    files: Files,
    destination: ResourceId,
    root: Path = Path(),
    replay: str | date | None = None,
    dry_run: bool = False,
) -> IngestReport:
    """Land what is new or changed, and the files of the date or prefix in `replay`. A relative url starts at `root`."""
    raw = None if dry_run else prepare_tables(client, destination)
    # The record is read before the store is listed, so that a command with an older listing cannot undo a newer one.
    record = read_record(client, destination) or Record()
    # An empty object that was never seen is a placeholder, such as a folder marker.
    listed = [file for file in list_files(files, root) if file.size or file.identity in record.landed]
    replayed = _replayed(listed, replay) if replay else set()

    def is_landed(file: StoredFile) -> bool:
        known = record.landed.get(file.identity)
        if not known or (raw and raw.created and known.recorded_at < raw.created):
            return False
        return (known.version, known.size, known.events_field) == (file.version, file.size, files.events_field)

    due = [file for file in listed if file.identity in replayed or not is_landed(file)]
    report = IngestReport(listed=len(listed), due=len(due), dry_run=dry_run)
    if dry_run:
        return report
    downloads = _downloads(due)
    while True:
        with TemporaryDirectory(prefix="bqtools-") as directory:
            batch = Batch(Path(directory))
            report.broken += fill(batch, downloads, files.events_field, record.landed)
            if not batch.files:
                break
            accepted, load_jobs = land(client, destination, batch)
        report.landed += len(accepted)
        report.events += sum(batch.event_counts[number] for number in accepted)
        report.load_jobs += load_jobs
    if (broken := sorted(report.broken)[:_MAX_BROKEN_ON_RECORD]) != record.broken:
        record_broken(client, destination, broken)
    return report


def list_files(files: Files, root: Path) -> list[StoredFile]:
    """The selected files under all the urls, each once, by name."""
    found = {}
    for url in files.url:
        folder, prefix = open_prefix(url, files, root)
        for file in folder.list(prefix):
            # Hidden files are those of a file manager or a copy in progress, unless the url itself names them.
            hidden = "/." in f"/{file.key}"[len(prefix) :]
            if not hidden and files.selects(file.name):
                found[file.identity] = file
    return [found[identity] for identity in sorted(found)]


def fill(
    batch: Batch,
    downloads: Iterator[tuple[StoredFile, _Download]],
    events_field: str | None,
    landed: dict[tuple[str, str], Fingerprint],
) -> list[Broken]:
    """Read files into the batch until it is full or they run out. Returns those that are broken."""
    broken = []
    for listed, download in downloads:
        known = landed.get(listed.identity)
        try:
            file, content = download()
            day, replaces = file_date(file.name, file.modified), known.landing_id if known else None
            staged = StagedFile(*file.identity, file.version, file.size, day, events_field, replaces)
            batch.add(staged, read_events(content, events_field), known.file_date if known else None)
        except (BrokenFileError, StoreError) as error:
            broken.append(Broken(*listed.identity, str(error)))
        if batch.is_full:
            break
    return broken


def _downloads(files: Sequence[StoredFile]) -> Iterator[tuple[StoredFile, _Download]]:
    """Each file with a call that opens it. Small files are fetched ahead, as their cost is the round trip."""
    ahead: deque[tuple[StoredFile, _Download]] = deque()
    with ThreadPoolExecutor(_DOWNLOADS_AT_ONCE) as pool:
        for file in files:
            ahead.append((file, pool.submit(file.open).result if file.size <= SMALL_FILE_BYTES else file.open))
            if len(ahead) > _DOWNLOADS_AT_ONCE:
                yield ahead.popleft()
        yield from ahead


def _replayed(listed: list[StoredFile], replay: str | date) -> set[tuple[str, str]]:
    try:
        day = date.fromisoformat(str(replay))
        chosen = {file.identity for file in listed if file_date(file.name, file.modified) == day}
    except ValueError:
        prefix = str(replay).removeprefix("./")
        chosen = {f.identity for f in listed if f.name.startswith(prefix) or object_url(*f.identity).startswith(prefix)}
    if not chosen:
        example = f", as in {listed[0].name}" if listed else ""
        raise ConfigError(f"No file matches the replay {replay}: give a file's date or the start of its name{example}.")
    return chosen
