"""Turn the calls that other SQL makes to the library into calls of content names."""

import re
from collections.abc import Callable

from bqtools.library.routines import content_name, deployed_id, template_named
from bqtools.sql import identifier
from bqtools.sql.scan import code_of


def pinned(sql: str, library: str) -> str:
    """A transform or an assertion, whose library functions no later deploy can change."""
    return with_content_names(sql, library, _is_pinned)


def linked(script: str, library: str) -> str:
    """One of bqtools' own scripts, which may call any routine of this generation, in dynamic SQL too."""

    def deployed(call: re.Match[str]) -> str:
        return identifier(deployed_id(library, call[1])) if template_named(call[1]) else call[0]

    return re.sub(rf"`{re.escape(library)}\.(\w+)`(?=\()", deployed, script)


def with_content_names(sql: str, library: str, is_chosen: Callable[[str], bool]) -> str:
    """Rename the calls of the chosen routines, however they are quoted. Strings and comments stay as they are."""
    project, _, dataset = library.rpartition(".")
    dot = r"`?\s*\.\s*`?"
    # Without a project, a name is in the project that runs the job, which is the library's.
    call = re.compile(rf"(?<![\w.:`-])`?(?:{re.escape(project)}{dot})?{re.escape(dataset)}{dot}(\w+)`?(?=\s*\()")
    for match in reversed(list(call.finditer(code_of(sql)))):
        if is_chosen(match[1]):
            sql = sql[: match.start()] + identifier(f"{library}.{content_name(match[1])}") + sql[match.end() :]
    return sql


def _is_pinned(name: str) -> bool:
    template = template_named(name)
    return template is not None and template.is_pinned
