"""What is known about a table of ga4-export-fixer, or any other with its column names."""

from collections.abc import Collection, Mapping

from bqtools.ga4.events import Ga4Events
from bqtools.ga4.events.values import column_values, stripped_param, stripped_text
from bqtools.library.templates import environment
from bqtools.sql import identifier

_SESSION = {"session_id", "user_pseudo_id"}
_EVENT = {"event_date", "event_timestamp", "event_name", "user_pseudo_id"}
_NEEDS = {"ga_session_id": _SESSION, "event_id": _EVENT | _SESSION, "is_repeated_purchase": _EVENT | {"ecommerce"}}


def derived_columns(model: Ga4Events, old: Collection[str]) -> dict[str, str]:
    """SQL for columns that downstream models need and the old table lacks, and for those that hold what must go."""
    macros = vars(environment().get_template("scripts/adopt/ga4_events.sql").module)
    derived = {name: macros[name](model, old) for name, needs in _NEEDS.items() if name not in old and needs <= {*old}}
    if "event_params" in old:
        promoted = [column for column in model.promoted if column.lower() not in old]
        as_built = column_values(model)
        derived |= {column: as_built[column] for column in ("event_params", *promoted)}
    if model.strip_url_params:
        text = [column for column, param in model.promoted.items() if param.type == "string"]
        stripped = {column: stripped_text(model, identifier(column)) for column in text}
        stripped |= {column: macros["stripped_page"](model, column) for column in ("page", "landing_page")}
        stripped["session_params"] = macros["stripped_params"]("session_params", stripped_param(model))
        derived |= {name: sql for name, sql in stripped.items() if name.lower() in old}
        if "page_location" in old:
            derived["page_location"] = macros["page_location"](model, old)
    return derived


def written_at(types: Mapping[str, str]) -> str | None:
    """When a row was built. A partition's own time also moves when the table is copied, or a row is deleted."""
    return "row_inserted_timestamp" if types.get("row_inserted_timestamp") == "TIMESTAMP" else None


def is_provisional(types: Mapping[str, str], *, is_events: bool) -> str:
    """Whether a row was not final. Tables built on that package's carry `data_is_final` too."""
    signs = ["data_is_final IS NOT TRUE"] if types.get("data_is_final") == "BOOL" else []
    # It stamps even intraday rows as final once they are old enough.
    signs += ["export_type != 'daily'"] if is_events and types.get("export_type") == "STRING" else []
    return " OR ".join(signs) or "FALSE"
