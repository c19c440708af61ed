"""Which dates an output lacks. Asking needs no extra, no secret and no contact with the output."""

from datetime import date
from typing import Any

from google.cloud import bigquery

from bqtools.cloud.jobs import run_repeatable
from bqtools.library.routines import deployed_id
from bqtools.sql import ResourceId, identifier, literal

# The date under which a table that is replaced whole is on record.
WHOLE_TABLE = date.min


def due_dates(
    client: bigquery.Client,
    library: str,
    table: ResourceId,
    output: str,
    *,
    resend: bool = False,
    dry_run: bool = False,
) -> list[dict[str, Any]]:
    """Each with `day`, `version` and `row_count`, oldest first. Unless `dry_run`, they are marked as under way."""
    arguments = ", ".join(map(literal, [str(table), output, resend, dry_run]))
    claim = f"CALL {identifier(deployed_id(library, 'export_claim_dates'))}({arguments}, due)"
    [[due]] = run_repeatable(client, f"DECLARE due STRING; {claim}; SELECT due")
    entries = (entry.split() for entry in due.split(";") if entry)
    return [{"day": day, "version": version, "row_count": int(rows)} for day, version, rows in entries]
