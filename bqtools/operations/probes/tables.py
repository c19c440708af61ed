"""Probes of what tables can be: kept for good, under row access policies, and in a dataset with a collation."""

from bqtools.cloud.tables import has_row_policies
from bqtools.library.own_tables import state_table
from bqtools.operations.probes import samples
from bqtools.operations.probes.billing import REPORT
from bqtools.operations.probes.jobs import Refused
from bqtools.operations.probes.probe import expect, preparing, probe
from bqtools.operations.probes.samples import DAYS, MIDDLE
from bqtools.operations.probes.scratch import Scratch
from bqtools.sql import ResourceId, identifier, literal


@probe(
    "A table can expire in the year 9999, and its partitions after 1,000 years.",
    "failed_runs",
    "Either no flow can create its state table, or that table expires, and with it what bqtools knows of lost history.",
    f"Do not schedule flows yet. {REPORT}",
)
def far_expiry(scratch: Scratch) -> None:
    table = samples.new_table(scratch, layout="OPTIONS (partition_expiration_days = 1)")
    scratch.run(samples.call(scratch, "open_state", table, False))
    scratch.run(samples.call(scratch, "override_default_expiry", table, [], None))
    state, kept = (scratch.client.get_table(str(each)) for each in (state_table(ResourceId.parse(table)), table))
    for each in (state, kept):
        expect(each.expires is None or each.expires.year >= 9998, f"{each.table_id} expires on {each.expires}.")
    days = (kept.time_partitioning.expiration_ms or 0) // 86_400_000
    expect(days == 0 or days >= 365_000, f"Its partitions expire after {days:,} days.")


@probe(
    "TABLESAMPLE fails on a table with a row access policy, and only there.",
    "exposed_rows",
    "bqtools cannot tell which tables have row access policies. A `full` run that replaces such a table could drop "
    "them and show its rows to every reader, or it could refuse to replace any table.",
    f"Change the schema or layout of such a table only by hand. {REPORT}",
)
def row_policies(scratch: Scratch) -> None:
    table = samples.new_table(scratch, DAYS, "OPTIONS (require_partition_filter = TRUE)")
    guard = samples.script(scratch, "policies", table=table)
    scratch.run(guard)
    expect(not has_row_policies(scratch.client, scratch.client.get_table(table)), "It found a policy where none is.")

    # The account that runs a flow needs all rows, so that is the policy under which it must fail.
    with preparing("a row access policy"):
        member = literal(_member(scratch.run("SELECT SESSION_USER()").value))
        scratch.run(f"CREATE ROW ACCESS POLICY all_rows ON {identifier(table)} GRANT TO ({member}) FILTER USING (TRUE)")
    expect(has_row_policies(scratch.client, scratch.client.get_table(table)), "`plan` would not notice the policy.")
    expect(isinstance(scratch.jobs.unless_refused(guard), Refused), "A run would not notice the policy.")


def _member(user: str) -> str:
    """An account as IAM names it."""
    if user.startswith("principal://"):
        return user
    return f"serviceAccount:{user}" if user.endswith(".gserviceaccount.com") else f"user:{user}"


@probe(
    "A flow runs in a dataset whose default collation ignores case, and its table still compares text exactly.",
    "wrong_rows",
    "In a dataset with a default collation, a flow fails, or its table takes `a` and `A` for the same. Other datasets "
    "are not affected.",
    f"Keep sources and destinations in datasets without a default collation. {REPORT}",
)
def default_collation(scratch: Scratch) -> None:
    source, destination = scratch.new_id("collated"), scratch.new_id("exact")
    with preparing("a collated source"):
        scratch.run(f"ALTER SCHEMA {identifier(scratch.dataset)} SET DEFAULT COLLATE 'und:ci'")
        scratch.run(f"CREATE TABLE {identifier(source)} (day DATE, name STRING) PARTITION BY day")
        rows = ", ".join(f"({literal(MIDDLE)}, {literal(name)})" for name in ("a", "A"))
        scratch.run(f"INSERT INTO {identifier(source)} (day, name) VALUES {rows}")
    select = f"SELECT day, name FROM {identifier(source)} WHERE day BETWEEN start_date AND end_date"
    transform = samples.new_function(scratch, select)
    # It reads the collated column as JSON, and never finds a row.
    options = {"assertions": [{"function": samples.new_function(scratch, f"{select} AND name IS NULL")}]}
    layout = {"clustering_column_list": ["name"]}
    scratch.run(samples.call(scratch, "run_flow", source, transform, destination, options, layout))
    matches = scratch.run(f"SELECT COUNTIF(name = 'a') FROM {identifier(destination)}").value
    expect(matches == 1, f"Of `a` and `A`, {matches} equal `a`.")
