"""Try on a real project what bqtools assumes of BigQuery, where Google's documentation is silent."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace

from bqtools.cloud.billing import billing_problem
from bqtools.cloud.client import Connection
from bqtools.cloud.jobs import Tell
from bqtools.cloud.parallel import REQUESTS_AT_ONCE
from bqtools.config.site import Site
from bqtools.errors import BqtoolsError, ConfigError
from bqtools.operations.probes import billing, ga4, metadata, routines, tables, transactions, wildcards
from bqtools.operations.probes.jobs import STATEMENT_CAP
from bqtools.operations.probes.probe import Probe, ProbeResult, describe
from bqtools.operations.probes.scratch import Scratch
from bqtools.text import first_few, nearest

__all__ = ["PROBES", "ProbeReport", "ProbeResult", "try_assumptions"]

# They start in this order. Those that follow `routines` do not wait for it, so the workers are busy meanwhile.
_SIDE_BY_SIDE = (
    routines.routines,
    billing.dry_run_pruning,
    billing.separate_scans,
    ga4.negated_pruning,
    ga4.field_pruning,
    wildcards.older_shards,
    metadata.cached_tables,
    metadata.cached_functions,
    routines.routine_list,
    routines.row_count,
    transactions.commit_time,
    billing.byte_counters,
    routines.plain_expressions,
    routines.query_expressions,
    ga4.ga4_transform,
    routines.first_run,
    transactions.simultaneous_runs,
    wildcards.restored_shard,
    transactions.lock,
    transactions.wildcard_in_transaction,
    transactions.own_writes,
    transactions.metadata_in_transaction,
    billing.shard_pruning,
    billing.partition_pruning,
    billing.free_delete,
    metadata.fresh_plans,
    metadata.partition_changes,
    tables.far_expiry,
    tables.row_policies,
    routines.routines_read_back,
    transactions.conflict_message,
    transactions.simultaneous_finish,
    wildcards.restored_pruning,
    ga4.ga4_pruning,
)
# Each of these changes the dataset in a way that could upset another probe.
_ALONE = (tables.default_collation, wildcards.many_shards)
PROBES = {probe.name: probe for probe in (*_SIDE_BY_SIDE, *_ALONE)}

WATCH_SECONDS = 5.0
_QUIET_WATCHES = 6


@dataclass
class ProbeReport:
    project: str
    region: str
    dataset: str
    """The scratch dataset."""
    results: list[ProbeResult] = field(default_factory=list)
    bytes_billed: int = 0
    errors: list[str] = field(default_factory=list)
    """What kept every probe from being tried, or the dataset from being removed."""

    @property
    def is_sound(self) -> bool:
        """Whether all that bqtools relies on was tried, and holds."""
        return not self.errors and all(result.status == "ok" for result in self.results if result.is_relied_on)


def try_assumptions(site: Site, names: Iterable[str], regions: Iterable[str], tell: Tell) -> list[ProbeReport]:
    """These probes in these regions of the project. With none named: all."""
    probes = [PROBES[name] for name in _chosen("probe", names, list(PROBES))]
    regions = _chosen("region", map(str.lower, regions), site.regions)
    return [try_region(site.connection, region, probes, tell) for region in regions]


def try_region(connection: Connection, region: str, probes: Sequence[Probe], tell: Tell) -> ProbeReport:
    cap = min(connection.max_bytes_billed or STATEMENT_CAP, STATEMENT_CAP)
    scratch = Scratch(replace(connection, max_bytes_billed=cap).bigquery(region))
    report, results = ProbeReport(connection.project, region, scratch.dataset), dict[str, ProbeResult]()

    def record(result: ProbeResult) -> None:
        results[result.name] = result
        tell(f"{len(results)} of {len(probes)}, {result.name}: {result.status.replace('_', ' ')}")

    try:
        # This is also where a missing login, or a missing right to start jobs, shows.
        if problem := billing_problem(scratch.client):
            raise BqtoolsError(problem)
        tell(f"working in {scratch.dataset}, in {region}; expect some minutes on BigQuery")
        scratch.create()
        _attempt(scratch, [probe for probe in probes if probe not in _ALONE], record, tell)
        for probe in (probe for probe in probes if probe in _ALONE):
            _attempt(scratch, [probe], record, tell)
    except Exception as error:
        report.errors.append(describe(error))
    finally:
        report.errors += scratch.remove(tell)
    report.results = [results.get(probe.name) or probe.result("not_tried", report.errors[0]) for probe in probes]
    report.bytes_billed = scratch.jobs.bytes_billed
    return report


def _chosen(noun: str, names: Iterable[str], known: Sequence[str]) -> list[str]:
    names = list(names)
    for name in names:
        if name not in known:
            raise ConfigError(f"There is no {noun} `{name}` here. {nearest(name, known)}")
    return [name for name in known if name in names or not names]


def _attempt(scratch: Scratch, probes: list[Probe], record: Callable[[ProbeResult], None], tell: Tell) -> None:
    """Side by side, while this thread keeps an eye on the bill. No job outlives it."""
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        try:
            pending = {pool.submit(probe.attempt, scratch): probe for probe in probes}
            quiet_watches = 0
            while pending:
                done = wait(pending, WATCH_SECONDS, FIRST_COMPLETED).done
                for future in done:
                    del pending[future]
                    record(future.result())
                scratch.jobs.watch()
                quiet_watches = 0 if done else quiet_watches + 1
                if quiet_watches and quiet_watches % _QUIET_WATCHES == 0:
                    tell(f"still at {first_few([probe.name for probe in pending.values()], 3)}")
        except BaseException:
            scratch.jobs.stop("The probes were stopped.")
            raise
