"""SQL that is right for some data and wrong for other. Only the user, or `verify`, can tell."""

from collections.abc import Iterator, Mapping
from typing import Any

from sqlglot import exp

from bqtools.deploy.inputs.catalog import Function
from bqtools.deploy.inputs.facts import EXPORT_DATES, TIME_TYPES, Mixing, Reading, Value, columns_in, origins_of
from bqtools.deploy.inputs.periods import span_of
from bqtools.deploy.inputs.ranges import mixings_across_dates, quoted
from bqtools.deploy.inputs.reach import Reaches
from bqtools.sql.scan import code_of


def doubts(
    transform: Function, reading: Reading, dates: list[Value], reaches: Reaches, declared: Mapping[str, Any]
) -> Iterator[str]:
    """`dates` are the result's columns that may be its date, and `declared` the flow's execution options."""
    ranged = reaches.ranged()
    for mixing in mixings_across_dates(reading, dates) if declared.get("batch_days") != 1 else ():
        is_on_range = any(each.scan.table and each.scan in mixing.scans for each in ranged)
        if is_on_range and not span_of(mixing.keys) and not _has_frame_of_values(mixing):
            yield (
                f"{quoted(mixing)} is right only if the rows that it takes together never lie further apart than the "
                "window: check with `bqtools verify`"
            )

    is_checked = declared.get("on_rows_outside_range") == "drop" or "ERROR(" in code_of(transform.sql).upper()
    for own in () if is_checked else columns_in(origins_of(dates)):
        scan = own.scan
        is_another_date = own not in scan.dates and own.type in TIME_TYPES and own.name not in EXPORT_DATES
        if scan.table and is_another_date and own in ranged and any(each in ranged for each in scan.dates):
            yield (
                f"it filters {scan.table.id} both by partition and by {own.name}, so a row that arrives outside the "
                "window is left out unnoticed: filter with `in_window`, which fails the run for such a row"
            )


def _has_frame_of_values(mixing: Mixing) -> bool:
    """Such as RANGE 6 PRECEDING, which reaches as far whatever rows there are."""
    spec = mixing.node.args.get("spec") if isinstance(mixing.node, exp.Window) else None
    ends = (spec.text("start").upper(), spec.text("end").upper()) if spec else ()
    return spec is not None and spec.text("kind").upper() == "RANGE" and "UNBOUNDED" not in ends
