"""What a dataset holds now, and whether a live routine is the one that a CREATE statement would make."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import Any

from google.api_core.exceptions import NotFound
from google.cloud import bigquery

from bqtools.cloud.client import location_of
from bqtools.cloud.listing import list_routines
from bqtools.deploy.changes import Change, Plan, Stage, Step, diff
from bqtools.library.ownership import unsigned
from bqtools.sql import ResourceId
from bqtools.sql.routine import Routine
from bqtools.sql.scan import code_of, without_layout


@dataclass(frozen=True)
class Definition:
    """The parts of a routine that a deploy compares."""

    arguments: str
    returns: str
    body: str
    description: str

    @classmethod
    def of_resource(cls, resource: dict[str, Any]) -> "Definition":
        arguments = ", ".join(
            " ".join(filter(None, [argument.get("mode"), argument.get("name"), _type_text(argument.get("dataType"))]))
            for argument in resource.get("arguments", [])
        )
        returns = _type_text(resource["returnType"]) if "returnType" in resource else ""
        return cls(arguments, returns, resource.get("definitionBody", "").strip(), resource.get("description", ""))

    @classmethod
    def of_routine(cls, routine: Routine) -> "Definition":
        ddl, code = routine.ddl, code_of(routine.ddl)
        opening = code.index("`(") + 1
        closing = _closing(code, opening)
        start = re.compile(r"\bBEGIN\b|\bAS\b\s*").search(code, closing)
        assert start, f"{routine.id} has no body"
        if start[0] == "BEGIN":
            body = ddl[start.start() : code.rindex("END") + 3]
        elif code[start.end()] == "(":
            body = ddl[start.end() + 1 : _closing(code, start.end())]
        else:
            body = ddl[start.end() :].rstrip().removesuffix(";")
        returns = re.search(r"\bRETURNS\s+(?!TABLE\b)(.*?)\s*(?:\bOPTIONS\b|\Z)", code[closing : start.start()], re.S)
        arguments = " ".join(code[opening + 1 : closing].split())
        return cls(arguments, " ".join(returns[1].split()) if returns else "", body.strip(), routine.description)

    def matches(self, wanted: "Definition") -> bool:
        """A new version number alone is no reason to replace a routine, which would cancel its authorization."""
        same_description = unsigned(self.description) == unsigned(wanted.description)
        return same_description and self._has_signature_of(wanted) and self.has_body_of(wanted)

    def has_code_of(self, wanted: "Definition") -> bool:
        """Whether the two differ at most in their descriptions, comments and white space."""
        own, other = (replace(each, body=without_layout(each.body)) for each in (self, wanted))
        return self._has_signature_of(wanted) and own.has_body_of(other)

    def _has_signature_of(self, wanted: "Definition") -> bool:
        same_result = not wanted.returns or _squeezed(self.returns) == _squeezed(wanted.returns)
        return same_result and _squeezed(self.arguments) == _squeezed(wanted.arguments)

    def has_body_of(self, wanted: "Definition") -> bool:
        """BigQuery may store a body without the comments, parentheses or BEGIN and END around it."""
        return self.body in (wanted.body, *_unwrapped(wanted.body)) or wanted.body in _unwrapped(self.body)[1:]

    def __str__(self) -> str:
        description = "".join(f"-- {line}\n" for line in unsigned(self.description).strip().splitlines())
        return f"{description}({self.arguments}){self.returns and ' RETURNS '}{self.returns}\n{self.body}"


def carried_options(function: Definition) -> dict[str, Any] | None:
    """The JSON that a `<transform>_options` function returns; None if someone has rewritten it."""
    try:
        options = json.loads(json.loads(function.body.removeprefix("JSON ")))
    except (ValueError, TypeError):
        return None
    return options if isinstance(options, dict) else None


def _written_at(resource: dict[str, Any]) -> datetime:
    return datetime.fromtimestamp(int(resource["lastModifiedTime"]) / 1000, UTC)


def _type_text(kind: dict[str, Any] | None) -> str:
    match kind:
        case {"arrayElementType": element}:
            return f"ARRAY<{_type_text(element)}>"
        case {"structType": struct}:
            fields = (f"{part.get('name', '')} {_type_text(part['type'])}" for part in struct.get("fields", []))
            return f"STRUCT<{', '.join(fields)}>"
        case {"typeKind": name}:
            return str(name)
    return "ANY TYPE"


def _squeezed(signature: str) -> str:
    return re.sub(r"\bIN\s|[\s`]", "", signature.upper())


def _closing(code: str, opening: int) -> int:
    """The parenthesis that closes the one at `opening`; the last one, if they do not balance."""
    depth = 0
    for match in re.compile(r"`[^`]*`|[()]").finditer(code, opening):
        depth += {"(": 1, ")": -1}.get(match[0], 0)
        if depth == 0:
            return match.start()
    return code.rfind(")")


def _unwrapped(body: str) -> list[str]:
    """The body without the comments around it, and then without each layer of parentheses or BEGIN and END."""
    code = code_of(body, keep_strings=True)
    body = body[len(code) - len(code.lstrip()) : len(code.rstrip())]
    if block := re.fullmatch(r"BEGIN\b(.*)\bEND", body, re.DOTALL):
        return [body, block[1].strip()]
    if body.startswith("(") and _closing(code_of(body), 0) == len(body) - 1:
        return [body, body[1:-1].strip(), *_unwrapped(body[1:-1])]
    return [body]


@dataclass(frozen=True)
class LiveDataset:
    id: str
    location: str | None = None
    """None if the dataset does not exist."""
    routines: dict[str, Definition] = field(default_factory=dict)
    tables: frozenset[str] = frozenset()
    procedures: frozenset[str] = frozenset()
    """Which of the routines are procedures."""
    written_at: dict[str, datetime] = field(default_factory=dict)
    """When each routine was last written."""
    listed: dict[str, bigquery.Table] = field(default_factory=dict)
    """The tables as a listing has them: with labels, layout and expiry, but no schema or description."""
    default_partition_expiration_ms: int | None = None
    default_table_expiration_ms: int | None = None

    @classmethod
    def read(cls, client: bigquery.Client, dataset_id: str, *, tables: bool = False) -> "LiveDataset":
        """None of its requests is billed."""
        try:
            dataset = client.get_dataset(dataset_id)
        except NotFound:
            return cls(dataset_id)
        routines = list_routines(client, dataset)
        listing: Iterable[Any] = client.list_tables(dataset, page_size=10_000) if tables else []
        by_name = {table.table_id: bigquery.Table.from_api_repr(table.to_api_repr()) for table in listing}
        return cls(
            dataset_id,
            dataset.location,
            {name: Definition.of_resource(resource) for name, resource in routines.items()},
            frozenset(by_name),
            frozenset(name for name, resource in routines.items() if resource["routineType"] == "PROCEDURE"),
            {name: _written_at(resource) for name, resource in routines.items()},
            by_name,
            dataset.default_partition_expiration_ms,
            dataset.default_table_expiration_ms,
        )

    @cached_property
    def routines_described(self) -> dict[str, list[str]]:
        """The names of the routines, by their description."""
        names: dict[str, list[str]] = {}
        for name, routine in self.routines.items():
            names.setdefault(routine.description, []).append(name)
        return names

    def plan_existence(self, client: bigquery.Client, region: str, fix: str) -> Plan:
        """Create the dataset in its region, or refuse one that is elsewhere."""
        location = location_of(region)
        if self.location is None:
            dataset = bigquery.Dataset(bigquery.DatasetReference.from_string(self.id))
            dataset.location = location
            create = partial(client.create_dataset, dataset, exists_ok=True)
            return Plan([Step(Stage.DATASETS, create, Change("create", "dataset", self.id, region, detail=location))])
        if self.location.lower() != location.lower():
            return Plan(problems=[f"Dataset {self.id} is in {self.location}, not {location}, and cannot move: {fix}."])
        return Plan()

    def change_for(self, routine: Routine, region: str, flow: str | None = None) -> Change | None:
        live = self.routines.get(routine.id.name)
        if live is None:
            return Change("create", "routine", str(routine.id), region, flow)
        wanted = Definition.of_routine(routine)
        if live.matches(wanted):
            return None
        return Change("update", "routine", str(routine.id), region, flow, diff(str(live), str(wanted)))

    def removal(self, client: bigquery.Client, name: str, region: str, flow: str | None = None) -> Step:
        routine_id = ResourceId.parse(f"{self.id}.{name}")
        delete = partial(client.delete_routine, str(routine_id), not_found_ok=True)
        return Step(Stage.REMOVE, delete, Change("delete", "routine", str(routine_id), region, flow))
