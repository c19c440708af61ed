"""`--defer`: chosen flows read the tables of the other flows from another target, and write only to their own."""

from collections.abc import Mapping, Sequence

from bqtools.config.flow import Flow
from bqtools.config.resolve import Elsewhere
from bqtools.errors import ConfigError
from bqtools.sql import ResourceId


def owner_of(flow: Flow) -> str:
    return flow.parent or flow.name


def deferral(flows: Sequence[Flow], there: Mapping[str, ResourceId]) -> Elsewhere:
    """`there` are the other target's destinations."""
    chosen = set(map(owner_of, flows))
    others = {name: table for name, table in there.items() if name not in chosen}
    for flow in flows:
        if (read := next((name for name in flow.upstream if name in others), None)) is None:
            continue
        refusal = f"{owner_of(flow)} cannot read {read} from another target"
        if flow.schedule:
            fix = "Set `schedule: false` in this target, or leave out --defer."
            raise ConfigError(f"{refusal}: its schedule would go on watching this target's table. {fix}")
        if flow.transform is None:
            fix = f"Select {read} too, or give the flow a .sql file."
            raise ConfigError(f"{refusal}: its table function, which is given by id, names its own tables. {fix}")
    return dict.fromkeys(chosen, others)
