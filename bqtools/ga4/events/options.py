"""The options of `ga4_events`, and the columns that follow from them."""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import date, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, model_validator
from pydantic.alias_generators import to_camel, to_snake

from bqtools.ga4.events.columns import ITEM_FIELDS, LEADING, TRAILING
from bqtools.ga4.events.sections import (
    EITHER_SPELLING,
    Enrichment,
    ExportTypes,
    Finality,
    ListAttribution,
    PromotedParam,
    Step,
    Text,
)
from bqtools.library.options import ANY_CASE, Days, Options, TimeZone
from bqtools.library.shards import SUFFIX_PATTERN

# Settings of ga4-export-fixer that belong to the flow here.
MOVED = {
    "source_table": "set the flow's source",
    "self": "set the flow's destination",
    "incremental": "runs are incremental unless you pass `bqtools run --mode full`",
    "test": "use `bqtools run --dry-run`, or a target with its own dataset and earliest_date",
    "test_config": "use `bqtools run --mode date_range --start-date DATE --end-date DATE`",
    "pre_operations": "use execution_options: earliest_date, latest_date, max_dates_per_run, or a date_range",
    "dataform_table_config": "use the flow's destination, destination_table_options and tags",
    "assertions": "use daily_quality here, and the flow's assertions for your own",
}
_COMMON_PARAMS = [
    PromotedParam(name="ga_session_number", type="int"),
    PromotedParam(name="session_engaged", type="int"),
    PromotedParam(name="engagement_time_msec", type="int"),
    PromotedParam(name="currency"),
    PromotedParam(name="ignore_referrer"),
]
PRESET_PARAMS = {
    "web": [PromotedParam(name="page_title"), PromotedParam(name="page_referrer"), *_COMMON_PARAMS],
    "app": [
        PromotedParam(name="firebase_screen", column_name="screen_name"),
        PromotedParam(name="firebase_screen_class", column_name="screen_class"),
        *_COMMON_PARAMS,
    ],
}
PRESET_EXCLUSIONS = {"web": ["app_info", "publisher"], "app": ["page_location", "page", "landing_page"]}
RESERVED_STEPS = frozenset(
    """event_data session_data items_unnested items_rebuilt enhanced_events scanned_events best_events session_windows
    parsed_events keyed_events session_days sessionized_events event_items shaped_events""".split()  # noqa: SIM905
)
OLDEST_LOCK = date(2024, 10, 9)
NEWEST_COLUMN = "event_original_occurrence_timestamp"
NEWEST_COLUMN_UNKNOWN_UNTIL = date(2026, 5, 1)


def _lock_date(lock: str) -> date:
    if not (match := re.fullmatch(SUFFIX_PATTERN, lock)):
        raise ValueError("write a shard's suffix: YYYYMMDD, intraday_YYYYMMDD or fresh_YYYYMMDD")
    return datetime.strptime(match[2], "%Y%m%d").date()


def _lock(lock: str) -> str:
    if _lock_date(lock) < OLDEST_LOCK:
        raise ValueError(f"choose a date from {OLDEST_LOCK:%Y%m%d} on, or remove the lock: older exports need none")
    return lock


def _refuse_repeats(names: Iterable[str], problem: str) -> None:
    for name, count in Counter(map(str.lower, names)).items():
        if count > 1:
            raise ValueError(problem.format(name))


class EventsOptions(Options):
    model_config = EITHER_SPELLING

    preset: Annotated[Literal["web", "app"] | None, ANY_CASE] = None
    """Promotes the usual parameters of a site or an app, and leaves out the columns that it never fills."""
    timezone: TimeZone = "Etc/UTC"
    """The property's reporting time zone, for `event_datetime` and for the age of a date."""
    included_export_types: ExportTypes = ExportTypes()
    """The kinds of shard to read."""
    data_is_final: Finality = Finality()
    """How `data_is_final` is decided."""
    custom_timestamp_param: Text | None = None
    """A parameter that holds the device's time in milliseconds. Events are then ordered by it."""
    buffer_days: Days = 1
    """How many days before and after its own date an event looks for the rest of its session."""
    excluded_events: list[Text] = ["session_start", "first_visit"]
    """Events to leave out, after they have given their session's values."""
    excluded_event_params: list[Text] = []
    """Parameters to leave out of `event_params`."""
    excluded_columns: list[Text] = []
    """Columns to leave out."""
    session_params: list[Text] = []
    """Parameters whose latest value in the session goes into `session_params`."""
    event_params_to_columns: list[PromotedParam] = []
    """Parameters to move into columns of their own."""
    item_list_attribution: ListAttribution | None = None
    """Carry the list from which an item was chosen on to its later ecommerce events."""
    enrichments: list[Enrichment] = []
    """Lookup tables to join onto rows or items."""
    custom_steps: list[Step] = []
    """Queries that follow `enhanced_events`. The last one gives the table."""
    schema_lock: Annotated[str, BeforeValidator(str), AfterValidator(_lock)] | None = None
    """Leave out the columns that Google added after this shard's date."""
    deduplicate: bool = False
    """Keep one of several rows that are equal in every column that is read."""
    strip_url_params: list[Text] = []
    """Query parameters to remove from every URL."""
    daily_quality: bool | Literal["warn"] = True
    """Compare each date with the export before it is committed."""

    @property
    def lookback_days(self) -> int:
        return max(self.buffer_days, self.item_list_attribution.days if self.item_list_attribution else 0)

    @property
    def promoted(self) -> dict[str, PromotedParam]:
        """Promoted parameters by column. A preset's entry gives way to the user's, and to an exclusion."""
        own = self.event_params_to_columns
        taken = {name.lower() for param in own for name in (param.name, param.column)}
        taken |= {name.lower() for name in (*self.excluded_event_params, *self.excluded_columns)}
        preset = [param for param in PRESET_PARAMS.get(self.preset or "", []) if not taken & {param.name, param.column}]
        return {param.column: param for param in (*preset, *own)}

    @property
    def removed_params(self) -> list[str]:
        """The parameters that are not in `event_params`."""
        promoted = [param.name for param in self.promoted.values()]
        return list(dict.fromkeys(["page_location", "ga_session_id", *self.excluded_event_params, *promoted]))

    @property
    def base_columns(self) -> list[str]:
        """Every column that can be made from the export, excluded ones too."""
        names = [*LEADING, *self.promoted, *TRAILING]
        return [name for name in names if name != "event_custom_timestamp" or self.custom_timestamp_param]

    @property
    def columns(self) -> list[str]:
        """The columns of `enhanced_events`, in order."""
        base = {name.lower(): name for name in self.base_columns}
        leading = [name for name in base if name in LEADING]
        enriched = [base.get(name.lower(), name) for name in self.enriched_columns("row")]
        dropped = {name.lower() for name in (*self.excluded_columns, *PRESET_EXCLUSIONS.get(self.preset or "", []))}
        if self.schema_lock and _lock_date(self.schema_lock) <= NEWEST_COLUMN_UNKNOWN_UNTIL:
            dropped.add(NEWEST_COLUMN)
        return [name for name in dict.fromkeys([*leading, *enriched, *base.values()]) if name.lower() not in dropped]

    @property
    def item_columns(self) -> list[str]:
        """The fields that enrichments add to each item."""
        return [name for name in self.enriched_columns("item") if name.lower() not in ITEM_FIELDS]

    def enrichments_of(self, level: str) -> list[Enrichment]:
        return [enrichment for enrichment in self.enrichments if enrichment.level == level]

    def enriched_columns(self, level: str) -> list[str]:
        return [name for enrichment in self.enrichments_of(level) for name in enrichment.columns]

    def steps_use(self, word: str) -> bool:
        return any(re.search(rf"\b{re.escape(word)}\b", step.sql, re.IGNORECASE) for step in self.custom_steps)

    @model_validator(mode="before")
    @classmethod
    def _explain_keys(cls, data: Any) -> Any:
        for key in map(str, data if isinstance(data, dict) else ()):
            if fix := MOVED.get(to_snake(key)):
                raise ValueError(f"{key} is a Dataform setting: {fix}")
            if key != to_camel(key) and to_camel(key) in data:
                raise ValueError(f"{key} and {to_camel(key)} are the same option: keep one")
        return data

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.data_is_final.detection_method == "export_type" and not self.included_export_types.daily:
            raise ValueError("only daily shards are final by EXPORT_TYPE: include them, or use DAY_THRESHOLD")
        _refuse_repeats(self.base_columns, "there is already a column {}: give the promoted parameter a column_name")
        _refuse_repeats((e.name for e in self.enrichments), "two enrichments are called {}: rename one")
        taken = [*RESERVED_STEPS, *(enrichment.cte for enrichment in self.enrichments)]
        _refuse_repeats([*taken, *(step.name for step in self.custom_steps)], "a step {} exists already: rename yours")
        self._check_exclusions()
        self._check_enrichments("row", self.base_columns)
        self._check_enrichments("item", [*self.base_columns, *ITEM_FIELDS])
        return self

    def _check_exclusions(self) -> None:
        preset = [param.column for param in PRESET_PARAMS.get(self.preset or "", [])]
        # event_dimensions is never in the table, so excluding it is harmless.
        known = [*self.base_columns, *self.enriched_columns("row"), *preset, "event_dimensions"]
        for name in map(str.lower, self.excluded_columns):
            if name == "event_date":
                raise ValueError("event_date partitions the table: remove it from excluded_columns")
            if name not in map(str.lower, known):
                raise ValueError(f"there is no column {name} to exclude: choose from {', '.join(known)}")
        if "items" not in self.columns and (self.item_list_attribution or self.enrichments_of("item")):
            raise ValueError("item list attribution and item enrichments need items: remove it from excluded_columns")

    def _check_enrichments(self, level: str, base: list[str]) -> None:
        _refuse_repeats(self.enriched_columns(level), "two enrichments write the column {}: remove it from one")
        known = set(map(str.lower, base))
        for enrichment in self.enrichments_of(level):
            for key in enrichment.join_key:
                if key.lower() not in known:
                    fix = "promote that parameter, or rename the lookup's column in a view"
                    raise ValueError(f"enrichment {enrichment.name} joins on {key}, which no {level} has: {fix}")
            known.update(map(str.lower, enrichment.columns))
            if level == "row" and (
                fixed := {"event_date", "event_id", "items"} & {*map(str.lower, enrichment.columns)}
            ):
                raise ValueError(f"an enrichment cannot write {min(fixed)}: remove it from {enrichment.name}")
