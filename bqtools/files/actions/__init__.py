"""The `actions:` of a flow: a list of steps that compiles to a transform over the landed events."""

from typing import Annotated, Any

from pydantic import Field, SerializerFunctionWrapHandler, TypeAdapter, model_serializer, model_validator

from bqtools.errors import ConfigError
from bqtools.files.actions.action import Action, Hyphenated
from bqtools.files.actions.conditions import Assert, Filter
from bqtools.files.actions.contents import Add, Convert, Time
from bqtools.files.actions.paths import column_name, show
from bqtools.files.actions.pipeline import Pipeline
from bqtools.files.actions.shape import ExpandEvents, Flatten, Json, Rename
from bqtools.library.templates import render_template
from bqtools.transform import Check, FlowContext, Model, Transform

_MAX_ACTIONS = 100
_MAX_COLUMNS = 1024  # of a table function
_OWN_COLUMNS = {
    "file_date": "The date of the file that the event came from.",
    "object_name": "The name of that file.",
    "position": "The event's place in that file, from 1.",
    "data": "The whole event.",
    "bqtools_problem": "NULL. An event that fails an action is marked here, and its date is then not committed.",
}


class Entry(Hyphenated):
    """One item of the list: the name of an action, and under it the action's options."""

    json_: Json | None = None
    expand_events: ExpandEvents | None = None
    flatten: Flatten | None = None
    rename: Rename | None = None
    filter: Filter | None = None
    convert: Convert | None = None
    time: Time | None = None
    add: Add | None = None
    assert_: Assert | None = None

    @model_validator(mode="before")
    @classmethod
    def _one_action(cls, value: object) -> object:
        names = cls.written_keys()
        if not isinstance(value, dict) or len(value) != 1:
            raise ValueError("write one action after each dash, as `- filter:`, and indent its options under its name")
        ((name, options),) = value.items()
        if name not in names:
            raise ValueError(f"{name!r} is not an action: use {', '.join(names)}")
        return {name: {} if options is None else options}

    @property
    def named_action(self) -> tuple[str, Action]:
        (name,) = self.model_fields_set
        return name.strip("_"), getattr(self, name)


class Actions(Model):
    """Steps that reshape the landed events, in order. Written as a list."""

    steps: list[Entry]

    @model_validator(mode="before")
    @classmethod
    def _from_list(cls, value: object) -> object:
        # Validated here, so that the location of an error reads `actions[2]`, as in the file.
        return {"steps": TypeAdapter(Annotated[list[Entry], Field(max_length=_MAX_ACTIONS)]).validate_python(value)}

    @model_serializer(mode="wrap")
    def _to_list(self, serialize: SerializerFunctionWrapHandler) -> Any:
        return [
            {name: options for name, options in each.items() if options is not None}
            for each in serialize(self)["steps"]
        ]

    def pipeline(self, context: FlowContext) -> Pipeline:
        pipeline = Pipeline(context)
        for number, (name, action) in enumerate((entry.named_action for entry in self.steps), start=1):
            pipeline.title = f"action {number} ({name.replace('_', '-')})"
            try:
                action.apply(pipeline)
            except ValueError as error:
                raise ConfigError(f"{pipeline.title}: {error}") from error
            pipeline.end_step(f"{name}_{number}")
        return pipeline

    def compile(self, context: FlowContext) -> Transform:
        pipeline = self.pipeline(context)
        columns = result_columns(pipeline)
        selected = {column: pipeline.steps[-1].columns[name] for column, name in columns.items()}
        descriptions = {column: f"The field {name[:900]}." for column, name in columns.items()} | _OWN_COLUMNS
        return Transform(
            pipeline.render("files/transform.sql", columns=selected, start_date="start_date", end_date="end_date"),
            destination_table_options={"partition_expression": "file_date", "column_descriptions": descriptions},
            checks=(Check("problems", render_template("files/problems.sql", destination=context.destination)),),
        )


def result_columns(pipeline: Pipeline) -> dict[str, str]:
    """The name of the field behind each column. Names may clash on the way, since a later action can rename them."""
    columns: dict[str, str] = {}
    taken = {column: f"the table's own column {column}" for column in _OWN_COLUMNS}
    for path in pipeline.outputs():
        column, name = column_name(path), show(path)
        if path in pipeline.fields and column.lower() in taken:
            raise ConfigError(
                f"actions: the field {name} would become the column {column}, and so does {taken[column.lower()]}: "
                f'give it another name at the end, with `- rename: {{fields: {{"{name}": other_name}}}}`'
            )
        taken.setdefault(column.lower(), name)
        columns[column] = name
    if len(columns) >= _MAX_COLUMNS:
        raise ConfigError(
            f"actions: {len(columns) + 1} columns are more than a table function's {_MAX_COLUMNS}: name fewer fields"
        )
    return columns
