"""Fit another table's columns to a destination's, by name at every depth. BigQuery itself would go by position."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from google.cloud.bigquery import SchemaField

from bqtools.cloud.schemas import type_of
from bqtools.sql import identifier

# Casts that keep the value or fail, and INT64 to FLOAT64, which any INSERT allows. Others would change values silently.
_EXACT_CASTS = {
    "INT64": {"NUMERIC", "BIGNUMERIC", "FLOAT64", "STRING"},
    "NUMERIC": {"BIGNUMERIC", "STRING"},
    "BOOL": {"STRING"},
    "DATE": {"DATETIME", "STRING"},
    "STRING": {"INT64", "BOOL", "DATE"},
}


@dataclass
class Fit:
    """Paths are dotted, such as `device.web_info.browser`."""

    columns: dict[str, str] = field(default_factory=dict)
    """For each column of the destination, SQL over the old row."""
    left_out: list[str] = field(default_factory=list)
    """Only the old table has these."""
    unfilled: list[str] = field(default_factory=list)
    """Only the destination has these."""
    clashes: list[str] = field(default_factory=list)


def fit_columns(old: Sequence[SchemaField], new: Sequence[SchemaField], row: str) -> Fit:
    """`row` is the alias of the old table."""
    fit = Fit()
    fit.columns = _members(fit, old, new, row, "")
    return fit


def _members(fit: Fit, old: Sequence[SchemaField], new: Sequence[SchemaField], value: str, path: str) -> dict[str, str]:
    unmatched = {member.name.lower(): member for member in old}
    members = {}
    for member in new:
        if match := unmatched.pop(member.name.lower(), None):
            members[member.name] = _value(fit, match, member, f"{value}.{identifier(match.name)}", path + member.name)
        else:
            fit.unfilled.append(path + member.name)
            members[member.name] = f"CAST(NULL AS {type_of(member)})"
    fit.left_out += [path + member.name for member in unmatched.values()]
    return members


def _value(fit: Fit, old: SchemaField, new: SchemaField, value: str, path: str) -> str:
    if type_of(old) == type_of(new):
        return value
    if old.mode == new.mode == "REPEATED":
        element = f"bqtools_element_{path.count('.')}"
        fitted = _value(fit, _element(old), _element(new), element, path)
        elements = f"UNNEST({value}) AS {element} WITH OFFSET AS {element}_at"
        return f"ARRAY(SELECT {fitted} FROM {elements} ORDER BY {element}_at)"
    if "REPEATED" not in (old.mode, new.mode) and old.fields and new.fields:
        members = _members(fit, old.fields, new.fields, value, f"{path}.")
        fields = ", ".join(f"{sql} AS {identifier(name)}" for name, sql in members.items())
        return f"IF({value} IS NULL, NULL, STRUCT({fields}))"
    if type_of(new) in _EXACT_CASTS.get(type_of(old), ()):
        return f"CAST({value} AS {type_of(new)})"
    fit.clashes.append(f"{path} is {_kind(old)}, but {_kind(new)} in the destination")
    return value


def _element(array: SchemaField) -> SchemaField:
    return SchemaField.from_api_repr({**array.to_api_repr(), "mode": "NULLABLE"})


def _kind(column: SchemaField) -> str:
    return "an array" if column.mode == "REPEATED" else "a struct" if column.fields else type_of(column)
