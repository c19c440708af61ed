"""SQL that rebuilds the export's fields by name. BigQuery assigns structs by position, and exports differ in order."""

from collections.abc import Collection, Mapping

from bqtools.ga4.macros import macros, nested
from bqtools.ga4.schema import Field


def packed(field: Field, only: Collection[str] | None = None) -> str:
    """A top-level column, in a type that is the same for every export. One that varies stays JSON until `from_json`.

    With `only`, the column's other members are NULL, so they are not read.
    """
    if field.varies:
        return f"IF({field.name} IS NULL, NULL, TO_JSON({field.name}))"
    return _rebuilt(field, field.name, only)


def from_json(field: Field, json: str, path: str = "$") -> str:
    """The field in today's shape, from what the SQL `json` holds at `path`. Absent members are NULL."""
    if field.repeated:
        members = _members_from_json(field, _element(field), "$")
        return _array(field, f"JSON_QUERY_ARRAY({json}, '{path}')", members)
    if field.fields:
        value = json if path == "$" else f"JSON_QUERY({json}, '{path}')"
        return f"IF(JSON_TYPE({value}) = 'object', {_struct(_members_from_json(field, json, path))}, NULL)"
    text = f"JSON_VALUE({json}, '{path}')"
    return text if field.type == "STRING" else _scalar(field, text)


def _members_from_json(field: Field, json: str, path: str) -> dict[str, str]:
    return {member.name: from_json(member, json, f"{path}.{member.name}") for member in field.fields}


def _rebuilt(field: Field, value: str, only: Collection[str] | None = None) -> str:
    if field.repeated:
        return _array(field, value, _members(field, _element(field), only))
    if field.fields:
        return f"IF({value} IS NULL, NULL, {_struct(_members(field, value, only))})"
    return _scalar(field, value)


def _members(field: Field, value: str, only: Collection[str] | None) -> dict[str, str]:
    members = {}
    for member in field.fields:
        if only is not None and member.name not in only:
            members[member.name] = f"CAST(NULL AS {member.sql_type})"
        elif member.varies:
            members[member.name] = from_json(member, f"TO_JSON({value})", f"$.{member.name}")
        else:
            members[member.name] = _rebuilt(member, f"{value}.{member.name}")
    return members


def _scalar(field: Field, value: str) -> str:
    typed = f"CAST({value} AS {field.type})"
    return macros().finite(typed) if field.money else typed


def _struct(members: Mapping[str, str]) -> str:
    return f"STRUCT(\n  {nested(_aliased(members))}\n)"


def _array(field: Field, array: str, members: Mapping[str, str]) -> str:
    return f"""ARRAY(
  SELECT AS STRUCT
    {nested(_aliased(members), 4)}
  FROM UNNEST({array}) AS {_element(field)} WITH OFFSET AS {field.name}_index
  ORDER BY {field.name}_index
)"""


def _element(field: Field) -> str:
    return f"{field.name}_row"


def _aliased(members: Mapping[str, str]) -> str:
    return ",\n".join(f"{sql} AS {name}" for name, sql in members.items())
