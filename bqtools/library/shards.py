"""How the shards of a sharded source are named. Python and the SQL templates both take the rule from here."""

import re
from dataclasses import dataclass
from datetime import date

# Each kind of shard, best first, with what stands between the source's prefix and the date.
INFIXES = {"daily": "", "fresh": "fresh_", "intraday": "intraday_"}
# What follows the prefix: the infix and the date. RE2 and Python read it alike.
SUFFIX_PATTERN = f"({'|'.join(INFIXES.values())})([0-9]{{8}})"


@dataclass(frozen=True)
class Shard:
    kind: str
    day: date

    @classmethod
    def parse(cls, name: str, prefix: str = "") -> "Shard | None":
        """The shard that a table's name stands for, or None if it is no shard of this prefix."""
        match = re.fullmatch(re.escape(prefix) + SUFFIX_PATTERN, name)
        if not match:
            return None
        try:
            day = date.fromisoformat(match[2])
        except ValueError:
            return None
        return cls(next(kind for kind, infix in INFIXES.items() if infix == match[1]), day)

    @property
    def suffix(self) -> str:
        return f"{INFIXES[self.kind]}{self.day:%Y%m%d}"
