"""What tables and views share with dated flows."""

from collections.abc import Mapping
from typing import Any

# The execution options of `refresh_table` and `check_view`. They refuse any other.
UNDATED_OPTIONS = (
    "allow_history_loss",
    "assertions",
    "caveats",
    "decision",
    "definitions",
    "dry_run",
    "execution_mode",
    "lookups",
    "max_rebuild_gb",
    "max_source_gb",
    "refresh_daily",
    "time_zone",
)


def for_undated(options: Mapping[str, Any]) -> dict[str, Any]:
    """Of options that are meant for flows of any kind, those that a table or view takes."""
    taken = {key: value for key, value in options.items() if key in UNDATED_OPTIONS}
    return {key: value for key, value in taken.items() if (key, value) != ("execution_mode", "date_range")}
