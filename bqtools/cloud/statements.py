"""What the text of a query says about how to send it."""

import re

from bqtools.sql.scan import code_of

_TEMPORARY_FUNCTION = re.compile(r"\s*CREATE\s+TEMP(?:ORARY)?\s+FUNCTION\b", re.IGNORECASE)
_QUERY = re.compile(r"[\s(]*(?:SELECT|WITH|FROM)\b", re.IGNORECASE)
_ROUTINE_OR_METADATA = re.compile(r"`\(|\bCALL\b|__TABLES__|INFORMATION_SCHEMA", re.IGNORECASE)


def only_reads(sql: str) -> bool:
    """Whether it is one SELECT, perhaps after temporary functions."""
    statements = [each for each in code_of(sql).split(";") if each.strip() and not _TEMPORARY_FUNCTION.match(each)]
    return len(statements) == 1 and bool(_QUERY.match(statements[0]))


def must_be_fresh(sql: str) -> bool:
    """Whether the answer depends on a routine or on metadata.

    Google promises to drop a cached result when a table or a view changes, and says nothing of these.
    """
    return bool(_ROUTINE_OR_METADATA.search(sql))
