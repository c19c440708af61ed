"""The flows, with all that they read and send."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from bqtools.config.flow import Flow
from bqtools.config.ids import in_project
from bqtools.config.site import Site
from bqtools.operations.inputs import Input, Links
from bqtools.sql import ResourceId
from bqtools.sql.scan import tables_named


@dataclass(frozen=True)
class FlowNode:
    name: str
    kind: str
    destination: str
    schedule: str | None
    tags: tuple[str, ...]
    inputs: list[Input]
    outputs: list[str]
    """By their names in reports, which leave out what may be a secret."""


@dataclass(frozen=True)
class Graph:
    flows: list[FlowNode]
    """Upstream first. An input may name a flow that is not among them."""

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def flow_graph(site: Site, flows: Iterable[Flow], *, offline: bool = True) -> Graph:
    """The inputs that the project file and the SQL name; unless `offline`, also those that the last deploy found."""
    flows, links = list(flows), Links(site)
    carried: list[list[dict[str, Any]]] = [[] for _ in flows] if offline else _carried(site, flows)
    return Graph(
        [
            FlowNode(
                flow.name,
                flow.kind,
                str(flow.destination),
                flow.schedule.when if flow.schedule else None,
                flow.tags,
                links.inputs(flow, options, _named_tables(flow)),
                [output.name for output in flow.outputs],
            )
            for flow, options in zip(flows, carried, strict=True)
        ]
    )


def _carried(site: Site, flows: list[Flow]) -> list[list[dict[str, Any]]]:
    # These load Google's client, which takes longer than the rest of an offline graph.
    from bqtools.cloud.parallel import side_by_side
    from bqtools.deploy.inputs.carried import carried_by

    clients = {flow.region: site.client(flow.region) for flow in flows}
    return side_by_side(lambda flow: list(carried_by(clients[flow.region], flow)), flows)


def _named_tables(flow: Flow) -> Iterator[str]:
    """The tables and views in a SQL file. A model declares its own."""
    if flow.transform is None or flow.sql_file is None:
        return
    for name in _table_names(flow.transform.sql):
        with suppress(ValueError):
            table = ResourceId.parse(in_project(name, flow.destination.project))
            if not (flow.is_dated and flow.source.is_sharded and str(table).startswith(str(flow.source))):
                yield str(table)


def _table_names(sql: str) -> list[str]:
    try:
        query = sqlglot.parse_one(sql, "bigquery")
    except (SqlglotError, RecursionError):
        return sorted(tables_named(sql))
    tables = [table for table in query.find_all(exp.Table) if table.db and isinstance(table.this, exp.Identifier)]
    # In `FROM orders AS o, o.items`, the second is a column.
    aliases = {table.alias_or_name for table in query.find_all(exp.Table)}
    aliases |= {alias.name for alias in query.find_all(exp.TableAlias)}
    aliases |= {column.name for alias in query.find_all(exp.TableAlias) for column in alias.columns}
    paths = [table.parts for table in tables if table.meta.get("quoted_table") or table.parts[0].name not in aliases]
    return sorted({".".join(part.name for part in parts) for parts in paths})
