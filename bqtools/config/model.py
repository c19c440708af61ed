"""The keys of bqtools.yaml."""

import re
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
from bqtools.library.options import ANY_CASE, DestinationTableOptions, ExecutionOptions, Options
from bqtools.outputs.options import Output
from bqtools.sql import PROJECT_PATTERN, ResourceId, identifier
from bqtools.transform import Model

MODEL_KEYS = ("ga4_events", "ga4_sessions", "ga4_transactions", "ga4_items", "actions")
TRANSFORM_KEYS = ("transform", *MODEL_KEYS)
Kind = Literal["incremental", "table", "view"]


def _text(pattern: str, hint: str) -> Any:
    """A constraint whose error says `hint` in place of the pattern."""

    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(hint)
        return value

    return AfterValidator(check)


Name = Annotated[str, _text(r"\w[\w-]{0,99}", "a name holds up to 100 letters, digits, `_` and `-`")]
ProjectId = Annotated[str, _text(PROJECT_PATTERN, "not a Google Cloud project id, such as acme-data")]
DatasetPart = Annotated[str, _text(r"[A-Za-z0-9_]{0,1024}", "a dataset name holds only letters, digits and `_`")]
Region = Annotated[
    str,
    AfterValidator(lambda name: name.strip().lower().replace("_", "-")),
    _text(r"eu|us|[a-z]+(-[a-z]+)+-?\d+", "not a BigQuery location: write eu, us or a region such as europe-west1"),
]
LabelKey = Annotated[str, _text(r"[^\W\d_A-Z][^\WA-Z]*(-[^\WA-Z]*)*", "a label key is lower case, such as cost-centre")]
LabelValue = Annotated[str, _text(r"([^\WA-Z]|-){0,63}", "a label holds up to 63 lower-case letters, digits, `_`, `-`")]


class AssertionFile(Options):
    sql: str
    """A SQL file: a SELECT over `start_date` and `end_date` that returns offending rows."""
    on_failure: Annotated[Literal["fail", "warn"], ANY_CASE] = "fail"
    """`fail` keeps the date out of the table; `warn` only reports."""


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
    source: str | None = None
    """The table to watch, as `project.dataset.name` or `dataset.name`. End it with `_` if it is sharded."""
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
    destination: str
    """The table to build, as `project.dataset.name` or `dataset.name`."""
    region: Region | None = None
    """Where the data is; by default the first of `regions`."""
    tags: Annotated[list[Name], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)] = []
    """Names to select the flow by."""
    variables: dict[str, Any] = {}
    """Variables of this flow. They win over the project's."""
    execution_options: ExecutionOptions = ExecutionOptions()
    """How `run_flow` chooses and replaces dates."""
    destination_table_options: DestinationTableOptions = DestinationTableOptions()
    """The table's layout and metadata. A deploy applies all but the layout, which takes a `full` run."""
    assertions: list[Annotated[AssertionFile, _short_for("sql", AssertionFile)]] = []
    """SQL files that return offending rows; each runs before its dates are committed."""
    outputs: list[Output] = []
    """Buckets and APIs that receive the table's rows."""
    schedule: Annotated[Schedule | None, _short_for("when", Schedule, Literal[False], None)] = None
    """When to run, as text or with settings. Left out, the flow runs with its chain; `false` keeps it out."""

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        is_dated = self.kind == "incremental"
        dated = [key for key in ("source", "files", "sample_source", *MODEL_KEYS) if getattr(self, key) is not None]
        if dated and not is_dated:
            raise ValueError(f"a {self.kind} has only a `transform`, which names its tables: remove `{dated[0]}`")
        for keys in (("source", "files"), TRANSFORM_KEYS) if is_dated else (("transform",),):
            given = [key for key in keys if getattr(self, key, None) is not None]
            if len(given) != 1:
                raise ValueError(f"give exactly one of {', '.join(keys)} (found {' and '.join(given) or 'none'})")
        if self.actions is not None and self.files is None:
            raise ValueError("`actions` reshape landed files: give `files` in place of `source`")
        if self.sample_source and (self.source or "_").endswith(("_", "*")):
            raise ValueError("`sample_source` makes one partitioned table: give a `source` that is not sharded")
        if self.assertions and self.transform and not self.is_sql_file:
            raise ValueError("with an existing table function, list assertions by id in execution_options.assertions")
        if self.execution_options.dry_run:
            raise ValueError("a flow with execution_options.dry_run would never write: use `bqtools run --dry-run`")
        return self

    @property
    def is_sql_file(self) -> bool:
        return self.transform is not None and self.transform.lower().endswith(".sql")

    @property
    def transform_key(self) -> str:
        return next(key for key in TRANSFORM_KEYS if getattr(self, key, None) is not None)

    @property
    def model(self) -> Model | None:
        return None if self.transform is not None else getattr(self, self.transform_key)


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
    """No flow builds before this date."""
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
