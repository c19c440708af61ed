"""The observer that prices each statement before the engine runs it."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from bqtools.errors import BqtoolsError
from bqtools.local import scale
from bqtools.local.billing.bill import MINIMUM, Bill, Rules, Scan
from bqtools.local.billing.queries import Tracer
from bqtools.local.billing.routines import may_read
from bqtools.local.billing.statements import Trace, trace
from bqtools.local.billing.storage import Storage, leaves_of
from bqtools.local.billing.values import Access, Leaf, Scope
from bqtools.local.observation import Observation

log = logging.getLogger("bqtools.local")
_WRITES_A_QUERY = re.compile(r"(?i)EXPORT\s|CREATE\s+(OR\s+REPLACE\s+)?(TEMP\w*\s+)?TABLE\s+(?!FUNCTION\s)")


class Meter:
    """Sets each statement's bytes processed and billed, by `rules`."""

    def __init__(self) -> None:
        self.rules = Rules()
        self.scale = {}
        self.prices_jobs = True
        """If false, only dry runs and recorded statements are priced, which saves a fifth of a small run's time."""
        self._recording: list[tuple[Observation, Bill | Exception]] | None = None

    @property
    def scale(self) -> dict[str, float]:
        """Factors by name pattern, such as `{"p.d.events*": 1000}`, so that small tables stand for large ones.

        They apply to bills, and to the sizes in metadata.
        """
        return scale.FACTORS

    @scale.setter
    def scale(self, factors: dict[str, float]) -> None:
        scale.FACTORS = factors

    def __call__(self, observation: Observation) -> None:
        if not (self.prices_jobs or observation.dry_run or self._recording is not None):
            return
        bill: Bill | Exception | None
        try:
            bill = self._bill(observation)
        except Exception as error:
            # Mostly the statement is at fault, and the engine is about to say how. A price never stops a statement.
            log.debug("No bytes for %s", observation.text, exc_info=True)
            observation.scope.connection.recover()
            bill = error
        if isinstance(bill, Bill):
            observation.bytes_processed = bill.processed(self.rules)
            observation.bytes_billed = bill.billed(self.rules)
        if bill and self._recording is not None and not observation.dry_run:
            self._recording.append((observation, bill))

    @contextmanager
    def record(self) -> Iterator[list[Bill]]:
        """Give a list that holds, once the block ends, a bill for each statement that read a table and succeeded."""
        bills: list[Bill] = []
        seen = self._recording = []
        try:
            yield bills
        finally:
            self._recording = None
        for observation, bill in seen:
            if observation.failed:
                continue
            if isinstance(bill, Exception):
                raise BqtoolsError(f"The billing model cannot price {observation.text}") from bill
            bills.append(bill)

    def _bill(self, observation: Observation) -> Bill | None:
        is_expression = observation.kind == "expression"
        can_read = observation.kind in ("expression", "query", "dml") or _WRITES_A_QUERY.match(observation.text)
        if not can_read or not may_read(observation.text, is_expression, observation):
            return None
        tracer = Tracer(observation)
        if is_expression:
            traced = Trace(tracer.value(observation.tree, Scope()).whole())
        else:
            traced = trace(observation.tree, tracer)
        tables: dict[str, dict[Access, set[Leaf]]] = defaultdict(lambda: defaultdict(set))
        for access, leaf in traced.reads:
            tables[access.table][access].update([leaf] if leaf else [])
        if not tables:
            return None

        scans, shared_bytes, rewritten, deletes_whole_partitions = [], {}, None, False
        for name, accesses in sorted(tables.items()):
            if "INFORMATION_SCHEMA." in name:
                scans.append(Scan(name, frozenset([""]), frozenset(), MINIMUM))
                shared_bytes[name] = MINIMUM
            elif not name.endswith(".__TABLES__"):
                target = traced.rewrites if traced.rewrites in accesses else None
                storage = Storage(observation, name, next(iter(accesses)).key)
                table = _Table(storage, accesses, target, scale.of(name))
                if target and traced.by_key_alone:
                    deletes_whole_partitions = storage.covers_whole_parts(target.filters)
                scans += table.scans()
                shared_bytes[name] = table.shared_bytes()
                rewritten = rewritten or table.rewritten()
        kind = "SELECT" if observation.kind in ("query", "expression") else observation.tree.key.upper()
        context = (observation.text, kind, observation.procedure, observation.job_id)
        return Bill(*context, tuple(scans), shared_bytes, rewritten, deletes_whole_partitions)


class _Table:
    """All that one statement does to one table."""

    def __init__(self, storage: Storage, accesses: dict[Access, set[Leaf]], target: Access | None, factor: float):
        self.name, self.factor = storage.name, factor
        parts = {access: storage.parts(access.filters) for access in accesses}
        # Scans of the same parts are one pass, as BigQuery bills a table that is joined to itself.
        self.passes: dict[frozenset[str], set[Leaf]] = defaultdict(set)
        for access, leaves in accesses.items():
            self.passes[parts[access]] |= leaves
        self.parts, self.leaves = frozenset().union(*self.passes), set().union(*accesses.values())
        self.target = (parts[target], leaves_of(target)) if target else None
        self.sizes = storage.sizes(self.parts, self.target[1] if self.target else self.leaves)

    def scans(self) -> list[Scan]:
        return [self._scan(parts, self.passes[parts]) for parts in sorted(self.passes, key=sorted)]

    def shared_bytes(self) -> int:
        return self._scan(self.parts, self.leaves).bytes

    def rewritten(self) -> Scan | None:
        return self._scan(*self.target) if self.target else None

    def _scan(self, parts: frozenset[str], leaves: set[Leaf]) -> Scan:
        size = sum(self.sizes[part][leaf] for part in parts & self.sizes.keys() for leaf in leaves)
        return Scan(self.name, parts, frozenset(map(".".join, leaves)), round(size * self.factor))
