"""LOAD DATA, run as a load job on the files that stand for Cloud Storage."""

import re
from typing import Any

from local_bigquery.engine import database
from local_bigquery.errors import BigQueryError
from local_bigquery.jobs import load
from local_bigquery.models import JobConfigurationLoad, JobStatistics2
from sqlglot import exp

from bqtools.local import catalog, plans, statements, types
from bqtools.local.scope import Scope

LOAD = re.compile(r"(?is)LOAD\s+DATA\s+(INTO|OVERWRITE)\s+(`[^`]+`|[\w.-]+)\s*(?:\((.*)\))?\s*FROM\s+FILES\s*\((.*)\)")
OPTIONS = {"uris": "sourceUris", "skip_leading_rows": "skipLeadingRows", "field_delimiter": "fieldDelimiter"}


def run(text: str, scope: Scope, dry_run: bool) -> Any:
    if not (match := LOAD.fullmatch(text)):
        raise BigQueryError("invalidQuery", "The embedded engine takes LOAD DATA only with a table, columns and FILES")
    statements.refuse_in_transaction(scope)
    reference, tree = scope.reference(match[2]), plans.parse(f"CREATE TABLE t OPTIONS ({match[4]})")
    columns = types.members(f"STRUCT<{match[3]}>") if match[3] else catalog.columns(reference).items()
    kind = tree.find(exp.FileFormatProperty).name.upper()
    config = {
        "destinationTable": dict(zip(("projectId", "datasetId", "tableId"), reference, strict=True)),
        "writeDisposition": "WRITE_APPEND" if match[1].upper() == "INTO" else "WRITE_TRUNCATE",
        "sourceFormat": "NEWLINE_DELIMITED_JSON" if kind == "JSON" else kind,
        "schema": {"fields": [types.field(*column) for column in columns]},
    }
    for option in tree.find_all(exp.Property):
        if key := OPTIONS.get(option.name.lower()):
            config[key] = statements.evaluate(scope, option.args["value"])
    if not dry_run:
        with database.cursor() as cursor:
            load.run(cursor, JobConfigurationLoad.model_validate(config), None)
    return JobStatistics2(statementType="LOAD_DATA")
