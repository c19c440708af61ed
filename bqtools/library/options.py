"""The two option sets of `run_flow`. The project file, the SQL validation and the manual all come from here."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Any, Literal
from zoneinfo import available_timezones

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from bqtools.library.days import Day
from bqtools.sql import ResourceId


class Options(BaseModel):
    """Base of every model that users write: unknown keys are refused and docstrings describe the fields."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    def given(self) -> dict[str, Any]:
        """The keys that were set, as JSON values."""
        return self.model_dump(mode="json", exclude_unset=True)


def _time_zone(name: str) -> str:
    if name not in available_timezones():
        raise ValueError("not a time zone: use a name such as Europe/Helsinki")
    return name


ANY_CASE = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Days = Annotated[int, Field(ge=0, le=3660)]
Id = Annotated[str, AfterValidator(lambda text: str(ResourceId.parse(text))), Field(json_schema_extra={"format": "id"})]
TimeZone = Annotated[str, AfterValidator(_time_zone), Field(json_schema_extra={"format": "time-zone"})]
Column = Annotated[str, StringConstraints(pattern=r"^[^`\\.,\x00-\x1f]{1,300}$")]
KeyColumn = Annotated[str, StringConstraints(pattern=r"^(?:[^`\\.,\x00-\x1f]{1,300}\.)?[^`\\.,\x00-\x1f]{1,300}$")]
ExportType = Annotated[Literal["daily", "fresh", "intraday"], ANY_CASE]
Mode = Annotated[Literal["incremental", "full", "date_range"], ANY_CASE]

# Options that mean something in one mode only. A caller who passes one with another mode is refused.
MODE_OF = {
    "start_date": "date_range",
    "end_date": "date_range",
    "replace_additional_date_partitions": "incremental",
    "max_dates_per_run": "incremental",
}


def of_other_modes(keys: Iterable[str], mode: str | None) -> dict[str, str]:
    """Those of the keys that `mode` does not take, each with the mode that does. With None: all that need a mode."""
    return {key: MODE_OF[key] for key in keys if key in MODE_OF and MODE_OF[key] != mode}


class Assertion(Options):
    function: Id
    """A date-bounded table function that returns offending rows."""
    on_failure: Annotated[Literal["fail", "warn"], ANY_CASE] = "fail"
    """`fail` keeps the date out of the table; `warn` only reports."""


class Lookup(Options):
    table: Id
    """A table of any kind, or a view, that the transform does not read by date. A final `_` means all its shards."""
    on_change: Annotated[Literal["rebuild", "keep"], ANY_CASE] = "rebuild"
    """`keep` leaves each date with the values that the lookup had when the date was built."""
    key: KeyColumn | list[KeyColumn] = []
    """Columns of both tables on which the transform LEFT JOINs. Write `items.item_id` for a field of an array."""
    columns: list[Column] = []
    """The columns that the transform reads of it; by default all. Only these are compared."""
    fills: list[Column] = []
    """The destination's columns that depend on it; by default all. Only these are checked for lost values."""
    reads: list[Id] = []
    """For a view: every table and view behind it. It is then compared when one of them changes, not once a day."""
    days: Annotated[int, Field(ge=0)] = 36500
    """For a table or view: it reads only this many days back from today, so older dates may expire. Left out: all."""


class SourceWindow(Options):
    table: Id
    """One of the flow's sources."""
    lookback_days: Days = 0
    """Output date D reads its dates from D minus this many days."""
    lookahead_days: Days = 0
    """Output date D reads its dates up to D plus this many days."""


class Definitions(Options):
    views: list[Id] = []
    """The views that the transform reads, directly or not."""
    functions: list[Id] = []
    """The functions and table functions that it calls, directly or not."""
    names: list[str] = []
    """The qualified names in all their SQL and in the transform's. A run reports any other that turns up there."""
    hashes: dict[str, str] = {}
    """Of their code, by id. Once one differs, a run trusts no lookup's `columns` or `key`."""
    previous_columns: list[str] = []
    """The columns that it reads of the previous days. A deploy refuses an edit if those days will not have them."""
    behind: dict[str, str] = {}
    """For a view that is named as the source: the dated table behind it, which a run watches in its place."""


class ExecutionOptions(Options):
    execution_mode: Mode = "incremental"
    """`incremental` builds what changed, `full` every date, `date_range` the dates that you name."""
    start_date: Day | None = None
    """First date of a `date_range`; by default the source's first."""
    end_date: Day | None = None
    """Last date of a `date_range`; by default the source's last."""
    replace_additional_date_partitions: Days = 0
    """Also replace this many days, ending at the newest date built before this run."""
    lookback_days: Days = 0
    """Output date D reads source dates from D minus this many days."""
    lookahead_days: Days = 0
    """Output date D reads source dates up to D plus this many days."""
    previous_days: Days = 0
    """The transform reads this many days before its date from the destination, so dates are built in order."""
    refresh_daily: bool = False
    """For a table that reads the clock: refresh it on the first run of each day, even if no input has changed."""
    wider_windows: list[SourceWindow] = []
    """Additional sources that are read further than that: objects with `table`, `lookback_days`, `lookahead_days`."""
    spreads_forward: bool = False
    """A source date gives rows to the dates that look back to it. So those are built too, up to today."""
    settle_after_days: Days | None = None
    """Rebuild a date once more when it is over this many days old, for output that depends on the clock."""
    settle_updates: dict[Column, str] = {}
    """Columns and SQL expressions. A date that is due only for settling gets this UPDATE in place of a rebuild."""
    time_zone: TimeZone = "UTC"
    """The zone in which a date's age, and `today`, are counted."""
    additional_sources: list[Id] = []
    """More sharded or partitioned tables whose changes count."""
    lookups: Annotated[list[Id | Lookup], Field(max_length=100)] = []
    """Tables that the transform does not read by date: ids, or objects with `table`, `on_change` and `key`."""
    definitions: Definitions = Definitions()
    """The `views` and `functions` that count as part of the transform. `bqtools deploy` writes it."""
    caveats: list[str] = []
    """What could not be proved of the transform. `bqtools deploy` writes it, and a dry run reports it."""
    export_types: Annotated[list[ExportType], Field(min_length=1)] = ["daily", "fresh", "intraday"]
    """The kinds of shard that count."""
    daily_supersedes: bool = False
    """The transform ignores a date's fresh and intraday shards once it has a daily one, so they stop counting."""
    earliest_date: Day | None = None
    """Never build before this date."""
    latest_date: Day | None = None
    """Never build after this date."""
    max_dates_per_run: Annotated[int, Field(ge=1)] | None = None
    """The most dates that one incremental run builds, oldest first."""
    batch_days: Annotated[int, Field(ge=1, le=4000)] = 366
    """The most days in one transaction. BigQuery lets one job change 4,000 partitions."""
    max_source_gb: Annotated[float, Field(gt=0)] = 1000
    """An incremental run that plans to read more than this, by the source's metadata, fails first."""
    max_rebuild_gb: Annotated[float, Field(ge=0)] = 100
    """The most that changed definitions and lookups may cost in 24 hours, unasked, by the source's metadata."""
    max_overrun: Annotated[float, Field(ge=1)] = 10
    """Stop after a batch whose transform read over this many times its planned bytes, which count as 0.1 GB or more."""
    max_source_age_hours: Annotated[float, Field(gt=0)] | None = None
    """Raise, after doing the work, if the source has not changed for this long."""
    on_schema_change: Annotated[Literal["extend", "fail", "ignore"], ANY_CASE] = "extend"
    """What to do when the transform gains or loses a column."""
    on_transform_change: Annotated[Literal["keep", "rebuild"], ANY_CASE] = "rebuild"
    """Whether to replace the dates that an older definition built. An explicit `rebuild` takes in adopted ones too."""
    on_rows_outside_range: Annotated[Literal["fail", "drop"], ANY_CASE] = "fail"
    """What to do with a row whose date is NULL or outside the dates being replaced."""
    assertions: list[Id | Assertion] = []
    """Table functions that return offending rows: ids, or objects with `function` and `on_failure` (`fail`, `warn`)."""
    allow_history_loss: bool | list[Id] = False
    """Also replace dates that were built from a lost input: `true`, or the sources whose losses do not matter."""
    decision: Annotated[Literal["rebuild", "keep_history"], ANY_CASE] | None = None
    """Settles the dates that wait for a decision: build them from what the source has now, or keep them as they are."""
    dry_run: bool = False
    """Return the plan and write nothing, not even the log."""


class DestinationTableOptions(Options):
    partition_expression: str | None = None
    """A DATE column, or `DATE(column)`, `TIMESTAMP_TRUNC(column, DAY)` or `DATETIME_TRUNC(column, DAY)`.

    A `kind: table` also takes HOUR, MONTH, YEAR, `DATE_TRUNC` and `RANGE_BUCKET`.
    """
    clustering_column_list: Annotated[list[Column], Field(max_length=4)] | None = None
    """Up to four clustering columns."""
    description: Annotated[str, Field(max_length=16384)] | None = None
    """The table's description."""
    friendly_name: str | None = None
    """The table's display name."""
    labels: dict[str, Annotated[str, Field(max_length=63)]] | None = None
    """The table's labels."""
    column_descriptions: dict[str, Annotated[str, Field(max_length=1024)]] | None = None
    """Descriptions of top-level columns, by name."""
    partition_expiration_days: Annotated[float, Field(gt=0)] | None = None
    """BigQuery deletes a partition when its date is this many days old. `null` lifts the dataset's default."""
    expiration_timestamp: datetime | None = None
    """When BigQuery deletes the table. `null` lifts the dataset's default."""
    require_partition_filter: bool | None = None
    """Refuse queries that do not filter on the partition column."""
    kms_key_name: str | None = None
    """The Cloud KMS key that encrypts the table."""


def merge(defaults: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """The keys of `overrides` win; maps merge key by key."""
    merged = dict(defaults)
    for key, value in overrides.items():
        both_maps = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merge(merged[key], value) if both_maps else value
    return merged
