"""The values that an event takes from the rest of its session. ga4/events/sessions.sql works them out."""

from dataclasses import dataclass
from typing import Literal

from bqtools.ga4.events.options import EventsOptions

_IS_MARKER = "event_name IN ('session_start', 'first_visit')"


@dataclass(frozen=True)
class SessionValue:
    """The first or last value that is not NULL, among a session's events."""

    name: str
    function: Literal["FIRST_VALUE", "LAST_VALUE"]
    sql: str
    """One event's value, over the step `keyed_events`."""


@dataclass(frozen=True)
class SessionParam:
    """An entry of the option `session_params`, with the two columns that carry it through the steps."""

    key: str
    own: str
    latest: str


def session_params(options: EventsOptions) -> list[SessionParam]:
    numbered = enumerate(options.session_params, 1)
    return [SessionParam(key, f"param_{number}", f"last_param_{number}") for number, key in numbered]


def session_values(options: EventsOptions) -> list[SessionValue]:
    return [
        SessionValue("last_user_id", "LAST_VALUE", "user_id"),
        SessionValue("entrance_page", "FIRST_VALUE", "IF(entrances > 0, page_location, NULL)"),
        SessionValue("first_page", "FIRST_VALUE", "page_location"),
        SessionValue("opening_time", "FIRST_VALUE", f"IF({_IS_MARKER}, NULL, event_time)"),
        SessionValue("first_source_time", "FIRST_VALUE", f"IF({_IS_MARKER} OR own_source IS NULL, NULL, event_time)"),
        SessionValue("first_source", "FIRST_VALUE", f"IF({_IS_MARKER}, NULL, own_source)"),
        SessionValue("marker_source", "FIRST_VALUE", f"IF({_IS_MARKER}, own_source, NULL)"),
        SessionValue("last_click", "FIRST_VALUE", "session_traffic_source_last_click"),
        *(SessionValue(param.latest, "LAST_VALUE", param.own) for param in session_params(options)),
    ]
