"""The `actions:` of a flow: a list of steps that compiles to a transform over the landed events."""

from typing import Any

from pydantic import model_validator

from bqtools.transform import FlowContext, Model, Transform


class Actions(Model):
    """Steps that reshape the landed events, in order."""

    steps: list[dict[str, Any]]

    @model_validator(mode="before")
    @classmethod
    def _from_list(cls, value: object) -> object:
        return {"steps": value}

    def compile(self, context: FlowContext) -> Transform:
        sql = f"SELECT file_date, object_name, position, PARSE_JSON(data, wide_number_mode => 'round') AS data FROM `{context.source}` WHERE file_date BETWEEN start_date AND end_date"
        return Transform(sql, destination_table_options={"partition_expression": "file_date"})
