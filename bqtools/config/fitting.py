"""Put a flow's date column into the SQL that bqtools writes for it: its built-in assertions, and a union's."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bqtools.config import assertions, unions
from bqtools.config.date_columns import DateColumn
from bqtools.config.flow import Flow
from bqtools.config.model import FlowConfig
from bqtools.sql import ResourceId


def needs_date_column(flow: Flow, written: FlowConfig) -> bool:
    return flow.is_dated and (written.union is not None or any(each.sql is None for each in written.assertions))


def with_date_column(flow: Flow, written: FlowConfig, date: DateColumn, *, hides_arguments: bool = False) -> Flow:
    assert flow.transform
    transform, table_options = flow.transform, flow.destination_table_options
    if written.union:
        sql = unions.dated_sql(unions.members_of(flow), written.union.column, date, hides_arguments=hides_arguments)
        expression = written.destination_table_options.partition_expression or date.partition_expression
        table_options = {**table_options, "partition_expression": expression}
        transform = replace(transform, sql=sql, destination_table_options=table_options)
    # The checks of a model come before those of the project file.
    checks = list(transform.checks)
    for index, assertion in enumerate(written.assertions, start=len(checks) - len(written.assertions)):
        if assertion.sql is None:
            checks[index] = replace(checks[index], sql=assertions.dated_sql(assertion, flow.destination, date))
    transform = replace(transform, checks=tuple(checks))
    return replace(flow, transform=transform, destination_table_options=table_options)


def with_stated_date_columns(flows: Sequence[Flow], written: Mapping[str, FlowConfig]) -> tuple[Flow, ...]:
    """As far as `partition_expression` tells them: a flow's own, or else a member's. The flows are upstream first."""
    fitted = []
    stated: dict[ResourceId, DateColumn | None] = {}
    for flow in flows:
        of_members = filter(None, (stated.get(table) for _, table in unions.members_of(flow)))
        date = stated[flow.destination] = DateColumn.stated(flow.destination_table_options) or next(of_members, None)
        is_needed = not flow.parent and needs_date_column(flow, written[flow.name])
        fitted.append(with_date_column(flow, written[flow.name], date) if date and is_needed else flow)
    return tuple(fitted)
