"""What one statement scanned, and what BigQuery's on-demand rules charge for it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

MIB = 2**20
MINIMUM = 10 * MIB


@dataclass(frozen=True)
class Rules:
    """The two points on which BigQuery's documentation leaves the price open."""

    free_delete: bool = True
    """A DELETE of whole partitions costs nothing. Clustering may forfeit that."""
    shared_scans: bool = False
    """Scans of different shards or partitions of one table are billed as one, over all their shards and columns."""


@dataclass(frozen=True)
class Scan:
    table: str
    """The name as the statement gives it, such as `project.dataset.events_*`."""
    parts: frozenset[str]
    """Shard suffixes or partition ids. A table that is neither sharded nor partitioned has one part, named ''."""
    columns: frozenset[str]
    """Leaf columns, such as `device.web_info.browser`."""
    bytes: int


@dataclass(frozen=True)
class Bill:
    text: str
    statement_type: str
    procedure: str | None
    job_id: str | None
    scans: tuple[Scan, ...] = ()
    shared_bytes: Mapping[str, int] = field(default_factory=dict)
    """For each table, the size of all the columns that any scan reads in all the parts that any scan reads."""
    rewritten: Scan | None = None
    """The partitions that an UPDATE, DELETE or MERGE may change, with all their columns."""
    deletes_whole_partitions: bool = False

    def parts(self, table: str) -> set[str]:
        """The shards or partitions of a table from which any column is read."""
        return {part for scan in self.scans if scan.table == table and scan.columns for part in scan.parts}

    def by_table(self, rules: Rules = Rules()) -> dict[str, int]:
        """Bytes processed, before any minimum."""
        if self.deletes_whole_partitions and rules.free_delete:
            return {}
        sizes = dict(self.shared_bytes)
        if not rules.shared_scans:
            sizes = {table: sum(scan.bytes for scan in self.scans if scan.table == table) for table in sizes}
        if self.rewritten:
            sizes[self.rewritten.table] += self.rewritten.bytes
        return sizes

    def processed(self, rules: Rules = Rules()) -> int:
        return sum(self.by_table(rules).values())

    def billed(self, rules: Rules = Rules()) -> int:
        """Each table costs 10 MiB at least, and the sum is rounded up to a MiB. Reading nothing is free."""
        sizes = self.by_table(rules).values()
        return -(-sum(max(size, MINIMUM) for size in sizes) // MIB) * MIB if any(sizes) else 0
