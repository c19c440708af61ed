"""What a deploy does about the other tables under a source's wildcard. BigQuery checks SQL against the newest."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from google.api_core.exceptions import Forbidden, NotFound
from google.cloud import bigquery

from bqtools.config.flow import Flow
from bqtools.config.sql_files import table_sql
from bqtools.deploy.live_objects import LiveObjects
from bqtools.ga4.export import MILLENNIUM
from bqtools.library.shards import Shard
from bqtools.sql import ResourceId, identifier
from bqtools.sql.scan import code_of

_SUFFIX = re.compile(r"(?i)(?:\w+\.)?\b_TABLE_SUFFIX\b")
_DAILY_FILTER = re.compile(r"(?i)\b_TABLE_SUFFIX\s+BETWEEN\s+FORMAT_DATE\(\s*['\"]%Y%m%d['\"]")
_DAILY_VALUE = re.compile(r"(?i)(?:LENGTH\(|PARSE_DATE\(\s*['\"]%Y%m%d['\"],)\s*(?:\w+\.)?_TABLE_SUFFIX\s*\)")
_WILDCARD = re.compile(r"\w\*`")


def without_siblings(live: LiveObjects, flow: Flow) -> Flow:
    """The flow, with `auth_2*` in place of `auth_*` if that leaves out a table such as `auth_bounces_20260101`."""
    if not (flow.sql_file and flow.transform and flow.is_dated and flow.source.is_sharded):
        return flow
    source = flow.source
    try:
        names = live.names_under(source)
    except Forbidden:
        return flow
    left_out = [Shard.parse(name, source.name) for name in names if not name.startswith(source.name + MILLENNIUM)]
    loses_a_day = any(shard and shard.kind == "daily" for shard in left_out)
    if None not in left_out or loses_a_day or len(left_out) == len(names):
        return flow
    checks = tuple(replace(check, sql=_narrowed(check.sql, source)) for check in flow.transform.checks)
    return replace(flow, transform=replace(flow.transform, sql=_narrowed(flow.transform.sql, source), checks=checks))


def _narrowed(sql: str, source: ResourceId) -> str:
    """Unchanged, unless it plainly reads daily shards alone, and through no other wildcard."""
    code, wide = code_of(sql, keep_strings=True), table_sql(source)
    filters, values = len(_DAILY_FILTER.findall(code)), len(_DAILY_VALUE.findall(code))
    is_filtered = 0 < code.count(wide) == len(_WILDCARD.findall(code)) == filters
    if not is_filtered or len(_SUFFIX.findall(code)) != filters + values:
        return sql
    sql = _SUFFIX.sub(lambda suffix: f"CONCAT('{MILLENNIUM}', {suffix[0]})", sql)
    return sql.replace(wide, identifier(f"{source}{MILLENNIUM}*"))


def wildcard_hints(client: bigquery.Client, flows: Sequence[Flow]) -> Iterator[str]:
    """For a plan that has problems: the sources whose wildcard does not have the schema of the latest shard."""
    for source in dict.fromkeys(ResourceId.parse(id_) for flow in flows for id_ in flow.inputs if id_.endswith("_")):
        with suppress(NotFound, Forbidden):
            if hint := _hint(client, source):
                yield hint


def _hint(client: bigquery.Client, source: ResourceId) -> str | None:
    listed = client.list_tables(source.dataset_id, page_size=10_000)
    tables = [table for table in listed if table.table_id.startswith(source.name)]
    days = {table.table_id: shard.day for table in tables if (shard := Shard.parse(table.table_id, source.name))}
    if not days:
        return None
    newest = source.sibling(max(tables, key=lambda table: table.created).table_id)
    latest = source.sibling(max(days, key=days.__getitem__))
    if client.get_table(str(newest)).schema == client.get_table(str(latest)).schema:
        return None
    return (
        f"{source}* has the schema of {newest}, which was created last and differs from the latest shard. If the SQL "
        f"is refused for that, create {latest} again as a copy of itself, or deploy after the next shard."
    )
