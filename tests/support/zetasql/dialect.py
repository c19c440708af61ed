"""The part of ZetaSQL that BigQuery offers: language features, functions and system variables."""

from functools import cache

from zetasql.wasi._pb2.zetasql.proto.options_pb2 import LanguageOptionsProto
from zetasql.wasi._pb2.zetasql.public.options_pb2 import LanguageFeature

from tests.support.zetasql.service import call, messages

# A feature is off when its name starts with one of these.
_ABSENT_FEATURES = """
    AGGREGATE_FILTERING ARRAY_ELEMENTS_WITH_SET ARRAY_EQUALITY ARRAY_GREATEST_LEAST ARRAY_ORDERING BRACED_PROTO
    CAST_DIFFERENT_ARRAY_TYPES DML_RETURNING IMPLICIT_COERCION_STRING_LITERAL_TO_BYTES INSERT_ON_CONFLICT_CLAUSE
    JSON_TYPE_COMPARISON LATERAL_JOIN LIMIT_OFFSET_EXPRESSIONS MULTIWAY_UNNEST ORDER_BY_COLLATE PROTO_ REPLACE_FIELDS
    SQL_GRAPH TABLESAMPLE_FROM_TABLE_VALUED_FUNCTIONS TIMESTAMP_NANOS TIMESTAMP_PICOS TIMESTAMP_PRECISION
    UNNEST_AND_FLATTEN_ARRAYS UUID_TYPE
"""
_EXTRA_FEATURES = (
    "ALIASES_FOR_STRING_AND_DATE_FUNCTIONS ALTER_COLUMN_SET_DATA_TYPE CREATE_TABLE_CLONE COLLATION_SUPPORT"
)

# ZetaSQL has these, and BigQuery's list of functions does not.
_ABSENT_FUNCTIONS = """
    apply array_avg array_filter array_find array_find_all array_first_n array_includes array_includes_all
    array_includes_any array_is_distinct array_last_n array_max array_min array_offset array_offsets
    array_remove_first_n array_remove_last_n array_sum array_transform array_zip bool_array dot_product
    elementwise_avg elementwise_sum flatten float32 float32_array float64_array iferror int64_array is_first is_last
    iserror json_contains l1_norm l2_norm lax_bool_array lax_float32 lax_float32_array lax_float64_array
    lax_int64_array lax_string_array manhattan_distance new_uuid nulliferror nullifzero pi pi_bignumeric pi_numeric
    range_is_end_unbounded range_is_start_unbounded regexp_extract_groups safe_to_json split_substr string_array
    timestamp_from_unix_micros timestamp_from_unix_millis timestamp_from_unix_seconds to_seconds_interval zeroifnull
"""
ABSENT_FUNCTIONS = frozenset(_ABSENT_FUNCTIONS.split())

SYSTEM_VARIABLES = {
    "STRING": "current_job_id dataset_id dataset_project_id last_job_id location project_id query_label session_id "
    "time_zone script.job_id error.message error.statement_text error.formatted_stack_trace",
    "INT64": "row_count script.bytes_billed script.bytes_processed script.num_child_jobs script.slot_ms",
    "TIMESTAMP": "script.creation_time",
}


@cache
def language() -> LanguageOptionsProto:
    options = call("GetLanguageOptions", messages.LanguageOptionsRequest(maximum_features=True), LanguageOptionsProto)
    names = [LanguageFeature.Name(feature).removeprefix("FEATURE_") for feature in options.enabled_language_features]
    names = [name for name in names if not name.startswith(tuple(_ABSENT_FEATURES.split()))] + _EXTRA_FEATURES.split()
    return LanguageOptionsProto(
        product_mode="PRODUCT_EXTERNAL",
        enabled_language_features=[f"FEATURE_{name}" for name in names],
        reserved_keywords=options.reserved_keywords,
    )


def parse(script: str) -> None:
    """Raise RefusedError unless the text is a well-formed script."""
    call("Parse", messages.ParseRequest(sql_statement=script, options=language(), allow_script=True))
