"""GRANT and REVOKE on tables and views. The bindings are stored, and nothing enforces them."""

import re
from typing import Any

from local_bigquery.catalog import iam
from local_bigquery.errors import BigQueryError
from local_bigquery.models import JobStatistics2, Policy
from sqlglot import exp

from bqtools.local import catalog, plans, statements
from bqtools.local.catalog import Reference
from bqtools.local.scope import Scope

STATEMENT = re.compile(
    r"(?P<verb>GRANT|REVOKE)\s+(?P<roles>`[^`]+`(?:\s*,\s*`[^`]+`)*)\s+ON\s+(?P<kind>TABLE|VIEW)\s+"
    r"(?P<table>(?:`[^`]+`|[\w.-])+)\s+(?P<preposition>TO|FROM)\s+(?P<members>.+)",
    re.IGNORECASE | re.DOTALL,
)
ROLE = re.compile(r"((projects|organizations)/[^/]+/)?roles/[\w.]+")
MEMBER = re.compile(
    r"(user|group|serviceAccount|domain|specialGroup|principal|principalSet):\S+|all(Authenticated)?Users"
)


def _path(reference: Reference) -> str:
    return "projects/{}/datasets/{}/tables/{}".format(*reference)


def bindings(reference: Reference) -> set[tuple[str, str]]:
    """Return the pairs of a role and a member on a table."""
    policy = iam.get(_path(reference))
    return {(binding.role, member) for binding in policy.bindings or [] for member in binding.members or []}


def set_bindings(reference: Reference, pairs: set[tuple[str, str]]) -> None:
    members: dict[str, list[str]] = {}
    for role, member in sorted(pairs):
        members.setdefault(role, []).append(member)
    iam.set_(_path(reference), Policy(bindings=[{"role": role, "members": members[role]} for role in members]))


def _checked(pattern: re.Pattern[str], text: str, what: str) -> str:
    if not pattern.fullmatch(text):
        raise BigQueryError("invalidQuery", f"Invalid {what}: {text}")
    return text


def run(text: str, scope: Scope, dry_run: bool) -> Any:
    statements.refuse_in_transaction(scope)
    match = STATEMENT.fullmatch(text)
    if not match or f"{match['verb']} {match['preposition']}".upper() not in ("GRANT TO", "REVOKE FROM"):
        raise BigQueryError(
            "invalidQuery",
            "The embedded engine takes only GRANT `role` ON TABLE or VIEW name TO 'member', and its REVOKE ... FROM",
        )
    roles = [_checked(ROLE, role, "role") for role in re.findall("`([^`]+)`", match["roles"])]
    listed = plans.parse(f"SELECT {match['members']}").expressions
    if not all(item.is_string or isinstance(item, exp.RawString) for item in listed):
        raise BigQueryError("invalidQuery", "Each grantee must be a string literal")
    members = [_checked(MEMBER, item.name, "grantee") for item in listed]
    reference, is_grant = scope.reference(match["table"]), match["verb"].upper() == "GRANT"
    named = {(role, member) for role in roles for member in members}
    with catalog.LOCK:
        current = bindings(reference)
        if catalog.is_view(catalog.table(reference)) != (match["kind"].upper() == "VIEW"):
            raise BigQueryError("invalidQuery", f"{'.'.join(reference)} is not a {match['kind'].lower()}")
        if not dry_run:
            set_bindings(reference, current | named if is_grant else current - named)
    return JobStatistics2(statementType=f"{match['verb']}_{match['kind']}".upper())
