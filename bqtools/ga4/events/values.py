"""The SQL of each column of the events table, over the step `sessionized_events`."""

from bqtools.ga4.events.options import EventsOptions
from bqtools.ga4.events.sections import PromotedParam
from bqtools.ga4.events.sessions import session_params
from bqtools.ga4.macros import macros, nested
from bqtools.sql import literal

_USER_ID = "IF(session_id IS NULL, user_id, last_user_id)"
_NO_PARAMS = """ARRAY<STRUCT<
  key STRING, value STRUCT<string_value STRING, int_value INT64, float_value FLOAT64, double_value FLOAT64>
>>[]"""
_URL_PATTERN = r"^\s*(?:[A-Za-z][A-Za-z0-9+.-]*:/)?/"


def column_values(options: EventsOptions) -> dict[str, str]:
    """SQL by column. A column that is not listed here has the same name in `sessionized_events`."""
    ga4 = macros()
    finality = options.data_is_final
    landing_page = ga4.page_details("COALESCE(entrance_page, first_page)")
    computed = {
        "event_datetime": ga4.wall_clock("event_time", literal(options.timezone)),
        "event_custom_timestamp": "event_time",
        "user_id": _USER_ID,
        "merged_user_id": f"COALESCE({_USER_ID}, user_pseudo_id)",
        "page": ga4.page_details("page_location"),
        "landing_page": f"IF(session_id IS NULL OR first_page IS NULL, NULL, {landing_page})",
        "event_params": _event_params(options),
        "session_params": _session_params(options),
        "ecommerce": ga4.fix_ecommerce(),
        "user_traffic_source": "traffic_source",
        "row_inserted_timestamp": "CURRENT_TIMESTAMP()",
        "data_is_final": ga4.is_final_data(
            finality.detection_method, finality.day_threshold, options.timezone, "event_date", "export_type"
        ),
        "event_user_id": "user_id",
    }
    promoted = {column: _promoted(options, param) for column, param in options.promoted.items()}
    return {name: name for name in options.base_columns} | computed | promoted


def stripped_text(options: EventsOptions, text: str) -> str:
    """Text without `strip_url_params`, if it is a URL. Referrers and link targets leak the same secrets as pages."""
    if not options.strip_url_params:
        return text
    stripped = macros().strip_url_params(text, options.strip_url_params)
    return f"IF(REGEXP_CONTAINS({text}, r'{_URL_PATTERN}'),\n  {nested(stripped)}, {text})"


def stripped_param(options: EventsOptions, key: str = "param.key", value: str = "param.value") -> str:
    """One element of an array of parameters, with its text stripped."""
    return f"""STRUCT({key} AS key, STRUCT(
  {nested(stripped_text(options, f"{value}.string_value"))} AS string_value,
  {value}.int_value AS int_value, {value}.float_value AS float_value, {value}.double_value AS double_value
) AS value)"""


def _promoted(options: EventsOptions, param: PromotedParam) -> str:
    value = macros().param_value("param.value", param.type)
    if param.type == "string":
        value = stripped_text(options, value)
    return macros().first_param(value, literal(param.name))


def _event_params(options: EventsOptions) -> str:
    element = stripped_param(options) if options.strip_url_params else "param"
    return f"""ARRAY(
  SELECT {nested(element)}
  FROM UNNEST(event_params) AS param WITH OFFSET AS param_index
  WHERE COALESCE(param.key, '') NOT IN ({", ".join(map(literal, options.removed_params))})
  ORDER BY param_index
)"""


def _session_params(options: EventsOptions) -> str:
    if not options.session_params:
        return _NO_PARAMS
    elements = ",\n".join(
        stripped_param(options, literal(param.key), f"IF(session_id IS NULL, {param.own}, {param.latest}).value")
        for param in session_params(options)
    )
    return f"[\n  {nested(elements)}\n]"
