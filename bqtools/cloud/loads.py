"""Load local files into a table, each exactly once."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from google.api_core.exceptions import Conflict
from google.cloud import bigquery

from bqtools.cloud import retrying
from bqtools.cloud.following import JobName
from bqtools.cloud.retrying import Patience, repeated


def load_files(
    client: bigquery.Client, files: Iterable[Path], table: bigquery.Table, config: bigquery.LoadJobConfig
) -> int:
    """Returns the count of files. Their jobs run side by side, and so can meet the table's limit on updates."""
    start = partial(_start, client, Patience(), table, config)
    jobs = {file: start(file) for file in files}

    def finish(file: Path) -> None:
        """A load that has failed has written nothing."""
        (jobs.pop(file, None) or start(file)).result()

    loaded = list(jobs)
    for file in loaded:
        repeated(partial(finish, file))
    return len(loaded)


def _start(
    client: bigquery.Client, patience: Patience, table: bigquery.Table, config: bigquery.LoadJobConfig, file: Path
) -> bigquery.LoadJob:
    """Every upload names the same job, so one whose answer was lost is not loaded twice."""
    job_id = JobName.new(client).id

    def upload() -> bigquery.LoadJob:
        with file.open("rb") as content:
            return client.load_table_from_file(
                content, table, job_id=job_id, job_config=config, num_retries=0, timeout=retrying.TIMEOUT_SECONDS
            )

    try:
        return patience.ask(upload)
    except Conflict:
        # The job exists, and waiting for it fetches the rest.
        reference = {"projectId": client.project, "location": client.location, "jobId": job_id}
        resource = {"jobReference": reference, "configuration": {"load": {}}, "status": {"state": "PENDING"}}
        return bigquery.LoadJob.from_api_repr(resource, client)
