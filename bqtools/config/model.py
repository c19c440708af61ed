"""The keys of bqtools.yaml."""

import math
import re
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from bqtools.config.schedule import Schedule, ServiceAccount
from bqtools.files.actions import Actions
from bqtools.files.source import Files
from bqtools.ga4.events import Ga4Events
from bqtools.ga4.items import Ga4Items
from bqtools.ga4.sessions import Ga4Sessions
from bqtools.ga4.transactions import Ga4Transactions
from bqtools.library.days import Day
from bqtools.library.options import ANY_CASE, Column, Days, DestinationTableOptions, ExecutionOptions, Options
from bqtools.outputs.options import Output
from bqtools.sql import PROJECT_PATTERN, ResourceId, identifier
from bqtools.transform import Model

MODEL_KEYS = ("ga4_events", "ga4_sessions", "ga4_transactions", "ga4_items", "actions")
INPUT_KEYS = ("source", "files", "union")
TRANSFORM_KEYS = ("transform", *MODEL_KEYS, "union")
DATED_KEYS = ("source", "files", "sample_source", *MODEL_KEYS)
NAME_PATTERN = r"\w[\w-]{0,99}"
Kind = Literal["incremental", "table", "view"]


def _text(pattern: str, hint: str) -> Any:
    """A constraint whose error says `hint` in place of the pattern."""

    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(hint)
        return value

    return AfterValidator(check)


Name = Annotated[str, _text(NAME_PATTERN, "a name holds up to 100 letters, digits, `_` and `-`")]
ProjectId = Annotated[str, _text(PROJECT_PATTERN, "not a Google Cloud project id, such as acme-data")]
DatasetPart = Annotated[str, _text(r"[A-Za-z0-9_]{0,1024}", "a dataset name holds only letters, digits and `_`")]
Region = Annotated[
    str,
    AfterValidator(lambda name: name.strip().lower().replace("_", "-")),
    _text(r"eu|us|[a-z]+(-[a-z]+)+-?\d+", "not a BigQuery location: write eu, us or a region such as europe-west1"),
]
LabelKey = Annotated[str, _text(r"[^\W\d_A-Z][^\WA-Z]*(-[^\WA-Z]*)*", "a label key is lower case, such as cost-centre")]
LabelValue = Annotated[str, _text(r"([^\WA-Z]|-){0,63}", "a label holds up to 63 lower-case letters, digits, `_`, `-`")]


def _value(value: object) -> object:
    if not isinstance(value, str | int | float | date | None) or (
        isinstance(value, float) and not math.isfinite(value)
    ):
        raise ValueError("an accepted value is text, a number, `true` or `false`")
    return value


def _values(values: object) -> object:
    if not isinstance(values, list) or not values:
        raise ValueError("give each column its list of values, as in `accepted_values: {status: [paid, refunded]}`")
    return list(map(_value, values))


_ONE_OR_MORE = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
ColumnPath = Annotated[
    str,
    AfterValidator(lambda text: text.replace("`", "")),
    _text(
        r"[^\\.,\x00-\x1f]+(\.[^\\.,\x00-\x1f]+)*", "not a column or a field such as address.zip: list several in [ ]"
    ),
]
ColumnPaths = Annotated[list[ColumnPath], Field(min_length=1), _ONE_OR_MORE]
_Values = Annotated[list[Any], BeforeValidator(_values, json_schema_input_type=list[str | float | bool | None])]
_RULES = ("sql", "unique", "not_null", "accepted_values")


class AssertionConfig(Options):
    sql: str | None = None
    """A SQL file: a SELECT that returns offending rows, on a dated flow from `start_date` to `end_date`."""
    unique: ColumnPaths | None = None
    """No two rows have the same values in all of these columns. On a dated flow, no two rows of one date."""
    not_null: ColumnPaths | None = None
    """None of these columns is NULL."""
    accepted_values: Annotated[dict[ColumnPath, _Values], Field(min_length=1)] | None = None
    """Columns, each with the values that it may have besides NULL."""
    on_failure: Annotated[Literal["fail", "warn"], ANY_CASE] = "fail"
    """`fail` keeps the new rows out of the table; `warn` only reports."""

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if len(given := [key for key in _RULES if getattr(self, key) is not None]) != 1:
            found = " and ".join(given) or "none"
            raise ValueError(f"give each assertion in the list exactly one of {', '.join(_RULES)} (found {found})")
        return self

    @property
    def rule(self) -> str:
        return next(key for key in _RULES if getattr(self, key) is not None)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(self.unique or self.not_null or self.accepted_values or ()))


class UnionConfig(Options):
    flows: Annotated[list[str], Field(min_length=1), _ONE_OR_MORE]
    """The members: names of flows, or patterns such as `sessions_*`."""
    column: Column | None = None
    """A column to add, which says where each row came from: the member's `for_each` entry, or else its name."""


class SampleSource(Options):
    sql: str
    """A SQL file: a SELECT that gives the rows."""
    partition_expression: str
    """What to partition them by, such as a DATE column."""

    def statement(self, table: ResourceId) -> str:
        """With `sql` rendered: the statement that creates the table."""
        return f"CREATE TABLE IF NOT EXISTS {identifier(table)} PARTITION BY {self.partition_expression} AS\n{self.sql}"


def _short_for(key: str, model: type[Options], *others: Any) -> BeforeValidator:
    """Let plain text stand for `{key: text}`."""
    accepted: Any = str | model
    for other in others:
        accepted |= other
    return BeforeValidator(
        lambda value: None if value is False else {key: str(value)} if isinstance(value, str | int) else value,
        json_schema_input_type=accepted,
    )


class FlowConfig(Options):
    kind: Annotated[Kind, ANY_CASE] = "incremental"
    """`incremental` is built date by date from a source. A `table` is replaced whole, and a `view` stores nothing."""
    for_each: str | list[str] | dict[str, dict[str, Any] | None] | None = None
    """Make one flow for each entry: a list of names, names with their variables, or a variable that holds either."""
    source: str | None = None
    """The table to watch: a flow's name, `project.dataset.name` or `dataset.name`. End an id with `_` for shards."""
    files: Files | None = None
    """Files to land, in place of `source`."""
    sample_source: SampleSource | None = None
    """Rows from which `deploy` creates `source` if that table is missing, for trying a flow out."""
    transform: str | None = None
    """A `.sql` file with a SELECT over `start_date` and `end_date`, or the id of an existing table function."""
    ga4_events: Ga4Events | None = None
    """A clean events table from a GA4 export, in place of `transform`."""
    ga4_sessions: Ga4Sessions | None = None
    """Sessions from such an events table, in place of `transform`."""
    ga4_transactions: Ga4Transactions | None = None
    """Transactions from such an events table, in place of `transform`."""
    ga4_items: Ga4Items | None = None
    """Ecommerce items from such an events table, in place of `transform`."""
    actions: Actions | None = None
    """Steps that reshape the events in `files`, in place of `transform`."""
    union: UnionConfig | None = None
    """The rows of other flows, matched by column name, in place of `source` and `transform`."""
    previous_days: Days | None = None
    """Short for the execution option: the transform reads this many days before its date from `{{ destination }}`."""
    destination: str
    """The table to build, as `project.dataset.name` or `dataset.name`."""
    region: Region | None = None
    """Where the data is; by default the first of `regions`."""
    tags: Annotated[list[Name], _ONE_OR_MORE] = []
    """Names to select the flow by."""
    variables: dict[str, Any] = {}
    """Variables of this flow. They win over the project's."""
    execution_options: ExecutionOptions = ExecutionOptions()
    """How `run_flow` chooses and replaces dates."""
    destination_table_options: DestinationTableOptions = DestinationTableOptions()
    """The table's layout and metadata. A deploy applies all but the layout, which takes a `full` run."""
    assertions: list[Annotated[AssertionConfig, _short_for("sql", AssertionConfig)]] = []
    """`unique`, `not_null`, `accepted_values` or SQL files. Each runs before the new rows are committed."""
    outputs: list[Output] = []
    """Buckets and APIs that receive the table's rows."""
    schedule: Annotated[Schedule | None, _short_for("when", Schedule, Literal[False], None)] = None
    """When to run, as text or with settings. Left out, the flow runs with its chain; `false` keeps it out."""

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        is_dated = self.kind == "incremental"
        dated = [key for key in DATED_KEYS if getattr(self, key) is not None]
        if dated and not is_dated:
            raise ValueError(
                f"a {self.kind} has only a `transform`, which names its tables, as with {{{{ ref('flow') }}}}: "
                f"remove `{dated[0]}`, or set `kind: incremental`"
            )
        if is_dated and self.is_sql_file and all(getattr(self, key) is None for key in INPUT_KEYS):
            raise ValueError(
                "give exactly one of source, files, union (found none). "
                "A SELECT that is not built date by date takes `kind: table` or `kind: view`"
            )
        for keys in (INPUT_KEYS, TRANSFORM_KEYS) if is_dated else (("transform", "union"),):
            given = [key for key in keys if getattr(self, key, None) is not None]
            if len(given) != 1:
                raise ValueError(f"give exactly one of {', '.join(keys)} (found {' and '.join(given) or 'none'})")
        if self.actions is not None and self.files is None:
            raise ValueError("`actions` reshape landed files: give `files` in place of `source`")
        if self.sample_source and (self.source or "_").endswith(("_", "*")):
            raise ValueError("`sample_source` makes one partitioned table: give a `source` that is not sharded")
        if self.assertions and self.transform and not self.is_sql_file:
            raise ValueError(
                "with an existing table function, list assertions by id in execution_options.assertions, "
                "or call the function from a .sql file and make that the `transform`"
            )
        if self.previous_days is not None and "previous_days" in self.execution_options.model_fields_set:
            raise ValueError("`previous_days` is on the flow and in its execution_options: remove one")
        if self.execution_options.dry_run:
            raise ValueError("a flow with execution_options.dry_run would never write: use `bqtools run --dry-run`")
        return self

    @property
    def is_sql_file(self) -> bool:
        return self.transform is not None and self.transform.lower().endswith(".sql")

    @property
    def given_options(self) -> dict[str, Any]:
        """The execution options that were written, in either place."""
        short = {} if self.previous_days is None else {"previous_days": self.previous_days}
        return {**self.execution_options.given(), **short}

    @property
    def transform_key(self) -> str:
        return next(key for key in TRANSFORM_KEYS if getattr(self, key, None) is not None)

    @property
    def model(self) -> Model | None:
        return getattr(self, self.transform_key) if self.transform_key in MODEL_KEYS else None


class Target(Options):
    project: ProjectId | None = None
    """The project that holds this target's library, destinations and schedules, and pays for its jobs."""
    dataset: DatasetPart | None = None
    """One dataset for every destination."""
    dataset_suffix: DatasetPart = ""
    """Appended to each destination's dataset."""
    variables: dict[str, Any] = {}
    """Variables that win over the project's and the flows'."""
    earliest_date: Day | None = None
    """No dated flow builds before this date. One such as `-30d` is counted anew by each run."""
    schedule: bool = True
    """`false` deploys no scheduled queries."""
    outputs: bool = True
    """`false` leaves out the flows' outputs."""
    flows: dict[str, dict[str, Any]] = {}
    """Keys of single flows that differ in this target, by flow name."""


class ProjectConfig(Options):
    project: ProjectId
    """The Google Cloud project that holds the library and pays for the jobs."""
    regions: Annotated[list[Region], Field(min_length=1)]
    """Where to deploy the library. A flow runs in the first, unless it names a `region`."""
    name: Name | None = None
    """Tells this project's tables and scheduled queries from those of other project files."""
    dataset_prefix: DatasetPart = ""
    """Put before the names of the library's datasets."""
    variables: dict[str, Any] = {}
    """Values for `{{ name }}` in SQL files."""
    impersonate: ServiceAccount | None = None
    """A service account that commands act as."""
    job_labels: dict[Annotated[LabelKey, StringConstraints(max_length=63)], LabelValue] = {}
    """Labels on the jobs that commands start."""
    max_gb_billed: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    """BigQuery fails any statement of a command that would bill more gigabytes than this."""
    price_per_tib: Annotated[float, Field(ge=0)] = 6.25
    """Dollars for each TiB billed, for estimates."""
    defaults: dict[str, Any] = {}
    """Keys that every flow starts from. Maps merge key by key."""
    targets: dict[Name, Target] = {}
    """Named variants, such as dev and prod. The first is used unless `--target` names another."""
    flows: dict[Name, FlowConfig] = {}
    """The flows, by name."""
