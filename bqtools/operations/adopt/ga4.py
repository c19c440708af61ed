"""What is known about a table of ga4-export-fixer, or any other with its column names."""

from collections.abc import Collection, Mapping

from bqtools.ga4.events import Ga4Events
from bqtools.library.templates import environment

_SESSION = {"session_id", "user_pseudo_id"}
_EVENT = {"event_date", "event_timestamp", "event_name", "user_pseudo_id"}
_NEEDS = {"ga_session_id": _SESSION, "event_id": _EVENT | _SESSION, "is_repeated_purchase": _EVENT | {"ecommerce"}}


def derived_columns(model: Ga4Events, old: Collection[str]) -> dict[str, str]:
    """SQL for columns that downstream models need and the old table lacks, and for those that hold what must go."""
    macros = vars(environment().get_template("scripts/adopt/ga4_events.sql").module)
    derived = {name: macros[name](model, old) for name, needs in _NEEDS.items() if name not in old and needs <= {*old}}
    if "event_params" in old:
        promoted = [column for column in model.promoted if column.lower() not in old]
        derived |= {column: macros["as_built"](model, column) for column in ("event_params", *promoted)}
    if model.strip_url_params:
        text = [column for column, param in model.promoted.items() if param.type == "string"]
        kinds = dict.fromkeys(text, "text") | {"page": "page", "landing_page": "page", "session_params": "params"}
        derived |= {
            name: macros[f"stripped_{kind}"](model, name) for name, kind in kinds.items() if name.lower() in old
        }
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
