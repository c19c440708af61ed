"""Recognise the templating of dbt, Dataform and SQLMesh in a SQL file, and say what to write in its place."""

import re
from dataclasses import dataclass

from bqtools.sql.scan import code_of

_PAGE = 'See "From dbt, Dataform or SQLMesh" (docs/from-dbt.md).'
_REF = "Write {{ ref('flow') }} for a flow's table, {{ source }} for this flow's `source`, or any table's id"
_SELF = "Write {{ destination }}. A transform may read it only with `previous_days`"
_CONFIG = "Move its settings to the flow in bqtools.yaml, and leave only the SELECT here"
_INCREMENTAL = (
    "Remove the condition, and always return the rows from start_date to end_date, as with "
    "{{ bqtools.date_filter('day') }}: bqtools chooses the dates. For a table that is built whole, set `kind: table`"
)
_VARIABLE = "Set it under `variables` in bqtools.yaml, and write {{ name | literal }}"
_MACRO = 'Write the SQL out, or import a macro of your own with {% import "macros/mine.sql" as mine %}'
_DATES = "Write start_date and end_date, with no @. Both are DATEs, and both are included"


@dataclass(frozen=True)
class _Habit:
    tool: str
    pattern: str
    advice: str


# Looked for on the line at which Jinja has failed, so that users' own variables may have these names.
_IN_JINJA = [
    _Habit("dbt", r"\bconfig(?=\s*\(|\.(?:get|require)\b)", _CONFIG),
    _Habit("dbt", r"\bsource(?=\s*\()", "Write {{ source }} for a dated flow's `source`, or any table's id"),
    _Habit("dbt", r"\bis_incremental\b", _INCREMENTAL),
    _Habit("dbt", r"\bthis\b", _SELF),
    _Habit("dbt", r"\bvar(?=\s*\()", _VARIABLE),
    _Habit("dbt", r"\benv_var\b", "Set a variable to ${NAME} in bqtools.yaml, and write {{ name | literal }}"),
    _Habit("dbt", r"\btarget\.\w+", "Write {{ target }} for the target's name, and give a target `variables`"),
    _Habit("dbt", r"\bref(?=\s*\([^()]*,)", "Give `ref` only the name of a flow"),
    _Habit("dbt", r"\b(?:dbt(?:_\w+)?\.\w+|adapter\.\w+|run_query|execute)\b", _MACRO),
    _Habit("dbt", r"\bref\s*\([^()]*\)\.\w+", "`ref` gives only the table's id, as text"),
    _Habit("dbt", r"(?<=%)-?\s*do\b|\breturn(?=\s*\()", "Use {% set %}, and let a macro print its result"),
    _Habit("dbt", r"\bas_(?:number|bool|text|native)\b", "Remove it: a variable keeps the type that it is written in"),
    _Habit("dbt", r"\b(?:run_started_at|invocation_id)\b", "A transform is deployed once, so use start_date or SQL"),
    _Habit("dbt", r"(?<=%)-?\s*snapshot\b", "Keep each day's rows in a dated flow instead"),
    _Habit("SQLMesh", r"\bthis_model\b", _SELF),
    _Habit("SQLMesh", r"\b(?:start|end)_(?:ds|dt|ts)\b", _DATES.replace("@", "braces")),
]
# None of these is valid in a table function, outside strings and comments.
_IN_SQL = [
    _Habit("Dataform", r"^[ \t]*config\s*\{", _CONFIG),
    _Habit("Dataform", r"^[ \t]*js\s*\{", _MACRO),
    _Habit("Dataform", r"^[ \t]*(?:pre|post)_operations\s*\{", "Remove it: bqtools replaces the dates itself"),
    _Habit("Dataform", r"\$\{\s*(?:ctx\.)?(?:ref|resolve)\b", _REF),
    _Habit("Dataform", r"\$\{\s*(?:ctx\.)?self\b", _SELF),
    _Habit("Dataform", r"\$\{\s*(?:ctx\.)?(?:when|incremental)\b", _INCREMENTAL),
    _Habit("Dataform", r"\$\{\s*[\w.]*", f"{_VARIABLE}, or import a Jinja macro"),
    _Habit("SQLMesh", r"\A\s*(?i:MODEL|AUDIT)\s*\(", _CONFIG),
    _Habit("SQLMesh", r"\bJINJA_(?:QUERY|STATEMENT)_BEGIN\b", "Remove it, and JINJA_END: the whole file is Jinja"),
    _Habit("SQLMesh", r"(?<!@)@(?i:(?:start|end|execution)_(?:date|ds|dt|ts|tstz|epoch|millis|hour))\b", _DATES),
    _Habit("SQLMesh", r"@(?i:this_model)\b", _SELF),
    _Habit("SQLMesh", r"@(?i:VAR)(?=\s*\()", _VARIABLE),
    _Habit("SQLMesh", r"(?<!@)@\w+(?=\s*\()", _MACRO),
    _Habit("a scheduled query", r"@run_(?:date|time)\b", _DATES),
]
_IN_STRINGS = [_Habit("Dataform", r"\$\{\s*(?:dataform\.projectConfig|constants)\.[\w.]*", _VARIABLE)]


def foreign_jinja(line: str) -> str | None:
    """What to write in place of another tool's Jinja on this line, if there is any."""
    tags = " ".join(re.findall(r"\{[{%].*?(?:[%}]\}|$)", line)) or line
    found = _first(_IN_JINJA, re.sub(r"'[^']*'|\"[^\"]*\"", "''", tags))
    return found and found[1]


def foreign_sql(sql: str) -> tuple[str, str] | None:
    """Another tool's text in rendered SQL, and what to write in its place."""
    return _first(_IN_SQL, code_of(sql)) or _first(_IN_STRINGS, code_of(sql, keep_strings=True))


def _first(habits: list[_Habit], text: str) -> tuple[str, str] | None:
    for habit in habits:
        if match := re.search(habit.pattern, text, re.MULTILINE):
            written = match[0].strip().lstrip("- ")
            return written, f"`{' '.join(written.split())}` is {habit.tool}'s. {habit.advice}. {_PAGE}"
    return None
