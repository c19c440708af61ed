"""The checks of one flow."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import cached_property

from google.api_core.exceptions import BadRequest, Forbidden, NotFound
from google.cloud import bigquery

from bqtools.cloud.client import location_of
from bqtools.cloud.dry_runs import dry_run
from bqtools.cloud.tables import FIRST_PARTITION, LAST_PARTITION, find_table, has_row_policies, row_filters
from bqtools.config.flow import Flow
from bqtools.config.site import Site
from bqtools.deploy.inputs.discovery import Discovery
from bqtools.deploy.inputs.judge import Inputs
from bqtools.deploy.inputs.plan import with_inputs
from bqtools.library.own_tables import run_log, state_table
from bqtools.library.shards import Shard
from bqtools.operations.doctor.diagnosis import Diagnosis, Remark, error, examine, skipped, warning
from bqtools.operations.remedies import with_remedies
from bqtools.operations.views import view_edit, view_fault
from bqtools.records import deployment_gap, findings_of, preview, range_bytes
from bqtools.sql import ResourceId, identifier
from bqtools.text import size

# No source has rows there.
_EMPTY_DAYS = (FIRST_PARTITION, LAST_PARTITION)
_CENTURY = (date(2000, 1, 1), date(2099, 12, 31))
_DAY_MS = 86_400_000
_DRIVE = ("https://docs.google.com/", "https://drive.google.com/")


def examine_flow(site: Site, discovery: Discovery, flow: Flow) -> list[Diagnosis]:
    checks = _Checks(site, discovery, flow)
    by_kind = {
        "incremental": [checks.locations, checks.sources, checks.expiry, checks.row_access, checks.pruning],
        "table": [checks.locations, checks.expiry, checks.row_access],
        "view": [checks.locations, checks.view, checks.expiry, checks.row_access],
    }
    findings = []
    for check in (*by_kind[flow.kind], *([checks.next_run] if flow.is_run else [])):
        findings += examine(flow.name, check.__name__.replace("_", " "), check)
    return findings


class _Checks:
    def __init__(self, site: Site, discovery: Discovery, flow: Flow) -> None:
        self.site, self.client, self.discovery, self.flow = site, site.client(flow.region), discovery, flow

    @cached_property
    def undeployed(self) -> str | None:
        return deployment_gap(self.client, self.flow)

    @cached_property
    def found(self) -> Inputs:
        return self.discovery.inputs(self.flow) or Inputs()

    @cached_property
    def watched(self) -> Flow:
        """The flow with the inputs that a deploy finds."""
        return with_inputs(self.flow, self.found)

    @cached_property
    def inputs(self) -> list[ResourceId]:
        return [ResourceId.parse(table) for table in self.watched.inputs]

    @cached_property
    def named(self) -> list[ResourceId]:
        """The lookups, with the tables behind a view in place of the view."""
        lookups = self.watched.lookups.items()
        return [ResourceId.parse(name) for table, lookup in lookups for name in lookup.get("reads", [table])]

    @cached_property
    def lookups(self) -> list[bigquery.Table]:
        return [table for id_ in self.named if not id_.is_sharded and (table := self._visible(id_))]

    def _visible(self, id_: ResourceId) -> bigquery.Table | None:
        """The account that runs the flow may see more than this one."""
        try:
            return find_table(self.client, id_)
        except (Forbidden, BadRequest):
            return None

    @cached_property
    def matched(self) -> dict[ResourceId, list[bigquery.table.TableListItem]]:
        """For each sharded input, the tables under its wildcard, newest first."""
        matched = {}
        for source in (source for source in self.inputs if source.is_sharded):
            with suppress(NotFound):
                tables = self.client.list_tables(source.dataset_id, page_size=10_000)
                under = (table for table in tables if table.table_id.startswith(source.name))
                matched[source] = sorted(under, key=lambda table: (table.created, table.table_id), reverse=True)
        return matched

    def locations(self) -> Iterator[Remark]:
        region = location_of(self.flow.region)
        tables = (*self.inputs, self.flow.destination, self.flow.transform_id)
        lookups = (f"{table.project}.{table.dataset_id}" for table in self.lookups)
        for dataset_id in dict.fromkeys([*(table.dataset_id for table in tables), *lookups]):
            with suppress(NotFound):
                location = location_of(self.client.get_dataset(dataset_id).location)
                if location != region:
                    fix = "one query reads one location, so change the flow's `region` or copy the data"
                    yield error(f"{dataset_id} is in {location}, but the flow runs in {region}: {fix}.")

    def sources(self) -> Iterator[Remark]:
        for source in self.inputs:
            if source.is_sharded:
                yield from self._wildcard(source)
            elif (table := find_table(self.client, source)) is None:
                yield error(f"{source} does not exist: correct its id, or deploy the flow that builds it.")
            elif table.time_partitioning is None:
                fix = "partition it by time, or name the sharded or partitioned table behind it"
                yield error(f"{source} is not partitioned by time, so nothing tells which dates changed: {fix}.")
        for fault in self.found.faults:
            yield error(f"The transform does not give the rows of a full rebuild: {fault}.")

    def _wildcard(self, source: ResourceId) -> Iterator[Remark]:
        tables = self.matched.get(source, [])
        shards = [table for table in tables if Shard.parse(table.table_id, source.name) and table.table_type == "TABLE"]
        if not shards:
            yield error(f"No table is named {source}YYYYMMDD: correct the id, or wait for the first shard.")
        fix = "rename it, or move it to another dataset"
        for table in tables:
            name = source.sibling(table.table_id)
            if table.table_type in ("VIEW", "MATERIALIZED_VIEW", "EXTERNAL"):
                kind = "an external table" if table.table_type == "EXTERNAL" else "a view"
                yield error(f"{name} is {kind}, which fails every query of {source}*: {fix}.")
            elif shards and _layout(table) != _layout(shards[-1]):
                yield error(f"{name} is partitioned or clustered unlike the shards, which breaks {source}*: {fix}.")
            elif not Shard.parse(table.table_id, source.name):
                yield warning(
                    f"{name} is no shard, but while it is the newest table it sets the schema of {source}*: {fix}."
                )

    def view(self) -> Iterator[Remark]:
        view = find_table(self.client, self.flow.destination)
        if fault := view_fault(self.client, self.flow, view):
            yield error(fault)
        if edit := view_edit(self.client, self.flow, view):
            yield warning(edit)

    def expiry(self) -> Iterator[Remark]:
        destination, asked = self.flow.destination, self.flow.destination_table_options
        try:
            dataset = self.client.get_dataset(destination.dataset_id)
        except NotFound:
            return
        table = find_table(self.client, destination)
        layout = table and table.time_partitioning
        inherited = dataset.default_partition_expiration_ms
        is_partitioned = self.flow.is_dated or layout or asked.get("partition_expression")
        if is_partitioned and "partition_expiration_days" not in asked:
            if span := (layout and layout.expiration_ms) if table else inherited:
                fix = _alter(destination, "partition_expiration_days") if table else "remove the dataset's default"
                yield error(
                    f"BigQuery deletes the partitions of {destination} when their date is {span / _DAY_MS:g} days old, "
                    f"backfilled ones at once: {fix}, or set partition_expiration_days if you mean it."
                )
            elif inherited or dataset.default_table_expiration_ms:
                yield warning(
                    f"{destination.dataset_id} has a default expiry, which {destination.name} inherits whenever it is "
                    "created anew: remove the default."
                )
        kept = [table] if "expiration_timestamp" not in asked else []
        kept += [find_table(self.client, own(destination)) for own in (state_table, run_log)]
        for each in kept:
            if each and each.expires and each.expires.year < date.max.year:
                name = destination.sibling(each.table_id)
                fix = _alter(name, "expiration_timestamp", "VIEW" if each.table_type == "VIEW" else "TABLE")
                yield error(f"BigQuery deletes {name} on {each.expires:%Y-%m-%d}: {fix}.")

    def row_access(self) -> Iterator[Remark]:
        """Listing is one request a table, so of a sharded source only the newest and the oldest shard are seen."""
        read = [source for source in self.inputs if not source.is_sharded]
        read += [ResourceId(table.project, table.dataset_id, table.table_id) for table in self.lookups]
        shards = [source.sibling(t.table_id) for source, all_ in self.matched.items() for t in all_[:1] + all_[-1:]]
        for id_ in dict.fromkeys([*shards, *read, self.flow.destination]):
            table = find_table(self.client, id_)
            if table and _is_on_drive(table):
                dry_run(self.client, f"SELECT * FROM {identifier(id_)}")
                yield "note", f"{id_} is a file on Google Drive: share it with the account that runs the flow."
            if table is None or table.table_type != "TABLE":
                continue
            try:
                filters = [condition.strip("() ").upper() for condition in row_filters(self.client, table)]
            except Forbidden:
                # Which policies there are is hidden from us, and one may let the runner through.
                filters = ["TRUE"] if has_row_policies(self.client, table) else []
            harm = "block its writes" if id_ == self.flow.destination else "hide rows from it, with no error"
            if filters and id_ in shards:
                yield error(f"{id_} has row access policies, which fail every wildcard query: remove them.")
            elif "TRUE" in filters:
                yield warning(f"{id_} has row access policies, which {harm} unless the runner has the TRUE filter.")
            elif filters:
                fix = "grant the account that runs the flow a policy with FILTER USING (TRUE)"
                yield error(f"{id_} has row access policies, which {harm}: {fix}.")

    def pruning(self) -> Iterator[Remark]:
        """Over a day that has no rows, a transform that prunes reads nothing but its lookup tables."""
        if self.undeployed:
            yield skipped("The transform is not deployed.")
            return
        if str(self.watched.source) in self.watched.lookups:
            return
        floor = max(range_bytes(self.client, self.flow, [(day, day)]) for day in _EMPTY_DAYS)
        if floor <= sum(table.num_bytes or 0 for table in self.lookups):
            return
        # The size of a view or a wildcard is unknown, so there only reading everything is proof.
        sized = {str(table.reference) for table in self.lookups if table.table_type == "TABLE"}
        is_unsure = any(str(id_) not in sized for id_ in self.named)
        if is_unsure and (floor < range_bytes(self.client, self.flow, [_CENTURY]) or not self._source_has_rows()):
            return
        column = "_TABLE_SUFFIX" if self.watched.source.is_sharded else "the partition column"
        yield error(
            f"The transform does not prune by date: it reads {size(floor)} even for a day with no rows, and so for "
            f"every batch. Filter each read of {self.watched.source} on {column}, by both start_date and end_date."
        )

    def _source_has_rows(self) -> bool:
        table = None if self.watched.source.is_sharded else find_table(self.client, self.watched.source)
        return bool(table.num_rows if table else self.matched.get(self.watched.source))

    def next_run(self) -> Iterator[Remark]:
        if self.undeployed:
            yield error(self.undeployed)
        else:
            findings = with_remedies(self.site, self.flow, findings_of(preview(self.client, self.flow)))
            yield from (finding for finding in findings if finding.code != "held" or finding.is_warning)


def _layout(table: bigquery.table.TableListItem) -> tuple[bool, list[str]]:
    return bool(table.time_partitioning or table.to_api_repr().get("rangePartitioning")), table.clustering_fields or []


def _is_on_drive(table: bigquery.Table) -> bool:
    external = table.external_data_configuration
    return bool(external) and any(uri.startswith(_DRIVE) for uri in external.source_uris or ())


def _alter(table: ResourceId, option: str, kind: str = "TABLE") -> str:
    return f"run ALTER {kind} `{table}` SET OPTIONS ({option} = NULL)"
