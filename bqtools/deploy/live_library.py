"""What the routines in a library's dataset say about its version, its format and its old generations."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import cached_property

from bqtools.deploy.live import LiveDataset
from bqtools.library.ownership import INTERNAL_MARK, PINNED_MARK, Signature
from bqtools.library.routines import MANIFEST

# BigQuery ends a script after this long, so a run that started before a switch is over by then.
LONGEST_SCRIPT = timedelta(hours=24)


class LiveLibrary:
    def __init__(self, dataset: LiveDataset) -> None:
        self.dataset = dataset
        signed = {name: Signature.of(routine.description) for name, routine in dataset.routines.items()}
        self.signatures = {name: signature for name, signature in signed.items() if signature}
        """Of the library's own routines."""
        self._mention = re.compile(rf"{re.escape(dataset.id)}\.(\w+)")

    def is_internal(self, name: str) -> bool:
        """Whether it is one of ours that users do not call."""
        return name in self.signatures and self.dataset.routines[name].description.startswith(INTERNAL_MARK)

    @cached_property
    def entry_points(self) -> dict[str, Signature]:
        """The public routines and the manifest. A generation that none of them names has not been switched to."""
        return {name: mark for name, mark in self.signatures.items() if name == MANIFEST or not self.is_internal(name)}

    @property
    def version(self) -> str | None:
        """The bqtools that last switched something."""
        name = max(self.entry_points, key=self.dataset.written_at.__getitem__, default=None)
        return self.entry_points[name].version if name else None

    @property
    def stored_format(self) -> int:
        """The newest format that a run may have written."""
        return max((signature.stored_format or 1 for signature in self.entry_points.values()), default=1)

    def callees(self, name: str) -> set[str]:
        return set(self._mention.findall(self.dataset.routines[name].body)) & self.dataset.routines.keys()

    def with_callees(self, names: Iterable[str]) -> set[str]:
        reached: set[str] = set()
        pending = set(names)
        while pending:
            name = pending.pop()
            reached.add(name)
            pending |= self.callees(name) - reached
        return reached

    def superseded(self, kept: Iterable[str]) -> dict[str, datetime]:
        """The internal routines that no new run can reach, each with a time by which the last old run has ended.

        A routine leaves the reach of new runs only when one that called it is written again. So the newest such write
        is late enough, in whatever order generations came and went, and wherever a deploy died.
        """
        if MANIFEST not in self.signatures:
            return {}  # Without it, nothing says which routines Python calls.
        routines, written_at = self.dataset.routines, self.dataset.written_at
        callers = [name for name in routines if not self.is_internal(name) and self.callees(name)]
        switched_at = max(written_at[name] for name in (*callers, *self.entry_points))
        pinned = [name for name in self.signatures if PINNED_MARK in routines[name].description]
        in_reach = self.with_callees([*callers, *self.entry_points, *pinned, *kept])
        # One that was written after the switch belongs to a deploy that has not switched yet.
        return {name: max(switched_at, written_at[name]) + LONGEST_SCRIPT for name in self.signatures.keys() - in_reach}
