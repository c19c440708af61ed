"""Every correction, in the order in which they are installed."""

import functools

from bqtools.local import query_jobs
from bqtools.local.corrections import (
    array_subqueries,
    arrays,
    catalog,
    collated_values,
    collation,
    confinement,
    expiry,
    formatting,
    functions,
    jobs,
    json_functions,
    json_structs,
    json_text,
    metadata_views,
    names,
    native_json,
    offline,
    partition_filters,
    safe_parsing,
    scalars,
    set_operations_by_name,
    struct_literals,
    table_options,
    time_zone,
    timestamp_arithmetic,
    transfers,
    tree_walks,
    views,
    wildcards,
    writes,
)

CORRECTIONS = (
    # The service: where data lies, and what the API answers.
    offline,
    catalog,
    jobs,
    query_jobs,
    views,
    transfers,
    # Translation. Rules run in the order in which they are listed, so moving one of these can change an answer.
    tree_walks,
    array_subqueries,
    arrays,
    expiry,
    formatting,
    functions,
    json_functions,
    json_structs,
    json_text,
    metadata_views,
    names,
    native_json,
    safe_parsing,
    scalars,
    set_operations_by_name,
    struct_literals,
    table_options,
    time_zone,
    timestamp_arithmetic,
    wildcards,
    writes,
    # These look at what the corrections above have recognised.
    collation,
    collated_values,
    partition_filters,
    # Last, since it refuses every source that no correction above has recognised.
    confinement,
)


@functools.cache
def install() -> None:
    """Apply every correction, once a process."""
    for correction in CORRECTIONS:
        correction.install()
