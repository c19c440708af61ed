"""The column on which a dated flow's table is partitioned, for the SQL that bqtools writes over that table."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bqtools.sql import identifier, literal

_BY_DAY = re.compile(r"\s*(?:DATE\s*\(([^,]*)\)|\w+_TRUNC\s*\(([^,]*),\s*DAY\s*\)|([^(]*))\s*", re.IGNORECASE)

ARGUMENTS = {"start_date", "end_date"}
# Stands for a filter until a deploy has found the column. Only `bqtools render` shows it.
UNKNOWN_DATE = "ERROR({})".format(
    literal("The date column is not known offline. Use bqtools deploy, or set partition_expression and render again.")
)


@dataclass(frozen=True)
class DateColumn:
    name: str
    type: str | None = "DATE"
    """DATE, DATETIME or TIMESTAMP. With None, the SQL suits all three, as long as the script's time zone is UTC."""

    @classmethod
    def stated(cls, table_options: Mapping[str, Any]) -> "DateColumn | None":
        """The one that `partition_expression` names."""
        match = _BY_DAY.fullmatch(table_options.get("partition_expression") or "")
        name = match and (match[1] or match[2] or match[3] or "").strip("` ")
        if not match or not name or re.search(r"[`\\\x00-\x1f]", name):
            return None
        return cls(name, "DATE" if match[3] else None)

    @property
    def partition_expression(self) -> str:
        name = self.name if re.fullmatch(r"\w+", self.name, re.ASCII) else identifier(self.name)
        return name if self.type == "DATE" else f"DATE({name})"

    @property
    def alias(self) -> str:
        """Its name in a subquery whose columns must not hide a table function's arguments."""
        return "bqtools_date" if self.name.lower() in ARGUMENTS else identifier(self.name)

    def day(self, value: str) -> str:
        """The date of the partition that holds a value of the column. Partitions follow UTC."""
        if self.type == "DATE":
            return value
        return f"DATE({value}, 'UTC')" if self.type == "TIMESTAMP" else f"DATE({value})"

    def in_range(self, value: str) -> str:
        """A condition that prunes to the partitions from `start_date` to `end_date`."""
        if self.type == "TIMESTAMP":
            after = "TIMESTAMP(DATE_ADD(end_date, INTERVAL 1 DAY), 'UTC')"
            return f"{value} >= TIMESTAMP(start_date, 'UTC') AND {value} < {after}"
        return f"{self.day(value)} BETWEEN start_date AND end_date"
