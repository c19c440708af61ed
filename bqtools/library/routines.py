"""Render the routine library for one regional dataset.

The templates call each other by plain names. Rendering turns every such call into a content name,
`_<name>_<hash>`, whose meaning can never change. Only a public routine also stands under its plain name, so replacing
that one routine switches its callers to another generation of the library.
"""

import hashlib
import re
from dataclasses import dataclass
from functools import cache
from textwrap import dedent

from bqtools.library.own_tables import STORED_FORMAT
from bqtools.library.ownership import INTERNAL_MARK, PINNED_MARK, Signature
from bqtools.library.templates import ROOT, render_template
from bqtools.sql import ResourceId, identifier, literal
from bqtools.sql.routine import Routine, callees_first
from bqtools.sql.scan import without_layout
from bqtools.version import __version__

# The function that lists the routines of the generation that was deployed last.
MANIFEST = "_generation"
_HASH_LENGTH = 12
CONTENT_NAME = re.compile(rf"\b_\w+_[0-9a-f]{{{_HASH_LENGTH}}}\b")

# Transforms may call the public functions, and the internal ones that serve these models.
_MODEL_FOLDERS = ("library/files/", "library/ga4/")
# A template is rendered once, with these in place of what differs between datasets and versions.
_LIBRARY, _DESCRIPTION = "<library>", "<description>"
_CALL = re.compile(rf"`{_LIBRARY}\.(\w+)`(?=\()")
_LAYOUT = re.compile(r"^ *--.*\n|^ +", re.MULTILINE)
_OPENING = re.compile(r"/\*(.*?)\*/\s*(?:\{%.*%\}\s*)*?CREATE OR REPLACE\s+(\w+)", re.DOTALL)


@dataclass(frozen=True)
class Template:
    """A file under sql_templates that opens with a `/* header */` and creates the routine it is named after."""

    name: str
    path: str
    header: str
    is_procedure: bool

    @property
    def is_public(self) -> bool:
        return not self.header.startswith(INTERNAL_MARK)

    @property
    def is_pinned(self) -> bool:
        """Whether transforms may call it. They call its content name, which then has to stay for good."""
        return not self.is_procedure and (self.is_public or self.path.startswith(_MODEL_FOLDERS))


@dataclass(frozen=True)
class _Source:
    """A rendered template, whose calls still have plain names."""

    ddl: str
    callees: tuple[str, ...]
    content_name: str


@cache
def templates() -> tuple[Template, ...]:
    found = []
    for file in sorted(ROOT.rglob("*.sql")):
        if opening := _OPENING.match(file.read_text("utf-8")):
            path, header = file.relative_to(ROOT).as_posix(), dedent(opening[1]).strip()
            found.append(Template(file.stem, path, header, is_procedure=opening[2] == "PROCEDURE"))
    return tuple(found)


def template_named(name: str) -> Template | None:
    return next((template for template in templates() if template.name == name), None)


def dataset_name(region: str, dataset_prefix: str = "") -> str:
    """`europe-west1` gives `europe_west1`: a dataset name cannot hold a dash."""
    return dataset_prefix + region.lower().replace("-", "_")


def content_name(name: str) -> str:
    """`_<name>_<hash>`. The hash covers the routine's code and its callees', but no comment, dataset or version."""
    return _source(name).content_name


def deployed_id(dataset_id: str, name: str) -> ResourceId:
    """The id by which to call one of the library's routines: a public one's plain name, or else its content name."""
    return ResourceId.parse(f"{dataset_id}.{name if _template(name).is_public else content_name(name)}")


def render_library(dataset_id: str) -> list[Routine]:
    """Every routine for `project.dataset`, in the order of a deploy: content names, public names, the manifest."""
    called = {callee for template in templates() for callee in _source(template.name).callees}
    generation = callees_first(
        _under_content_name(dataset_id, template)
        for template in templates()
        if not template.is_public or template.is_pinned or template.name in called
    )
    public = [_under_public_name(dataset_id, template) for template in templates() if template.is_public]
    return [*generation, *public, _manifest(dataset_id, generation)]


def as_written(dataset_id: str, name: str) -> Routine:
    """A routine with the plain names of its template, to compare or to show. It cannot be deployed."""
    return _routine(dataset_id, name, _source(name).ddl, _template(name).header)


def _template(name: str) -> Template:
    template = template_named(name)
    if template is None:
        raise LookupError(f"The library has no routine {name}: there is no template {name}.sql that creates one.")
    return template


@cache
def _source(name: str) -> _Source:
    template = _template(name)
    text = render_template(template.path, library=_LIBRARY, description=_DESCRIPTION, code_hash=_code_hash)
    ddl = text.partition("*/")[2].strip()
    code = without_layout(ddl)
    callees = tuple(sorted({callee for callee in _CALL.findall(ddl) if f".{callee}`" in code} - {name}))
    # A routine that stops being pinned gets another name, so the pinned one keeps its mark.
    hashed = [code, *map(content_name, callees), str(template.is_pinned)]
    digest = hashlib.sha256("\n".join(hashed).encode()).hexdigest()
    return _Source(ddl, callees, f"_{name}_{digest[:_HASH_LENGTH]}")


def _code_hash(name: str) -> str:
    return content_name(name)[-_HASH_LENGTH:]


def _linked(name: str, own_name: str) -> str:
    source = _source(name)
    names = {callee: content_name(callee) for callee in source.callees} | {name: own_name}
    return _CALL.sub(lambda call: f"`{_LIBRARY}.{names.get(call[1], call[1])}`", source.ddl)


def _under_public_name(dataset_id: str, template: Template) -> Routine:
    return _routine(dataset_id, template.name, _linked(template.name, template.name), template.header)


def _under_content_name(dataset_id: str, template: Template) -> Routine:
    name = content_name(template.name)
    ddl = _linked(template.name, name)
    if not template.is_pinned:
        # Without these headers, comments and indents, the library fits into one script for the console.
        return _routine(dataset_id, name, _LAYOUT.sub("", ddl), f"{INTERNAL_MARK} {template.path}")
    about = f"{INTERNAL_MARK} a copy of {template.name} that never changes." if template.is_public else template.header
    return _routine(dataset_id, name, ddl, f"{about}\n\n{PINNED_MARK}")


def _manifest(dataset_id: str, generation: list[Routine]) -> Routine:
    """It keeps alive what only Python calls, and the time at which it was written dates the switch."""
    ids = ",\n".join(f"  {literal(id_)}" for id_ in sorted(str(routine.id) for routine in generation))
    ddl = (
        f"CREATE OR REPLACE FUNCTION {identifier(f'{_LIBRARY}.{MANIFEST}')}() RETURNS ARRAY<STRING>\n"
        f"AS ([\n{ids}\n])\nOPTIONS (description = {literal(_DESCRIPTION)})"
    )
    about = f"{INTERNAL_MARK} the routines of the current generation, whose tables have format {STORED_FORMAT}."
    return _routine(dataset_id, MANIFEST, ddl, about)


def _routine(dataset_id: str, name: str, ddl: str, about: str) -> Routine:
    description = f"{about}\n\n{Signature(__version__, STORED_FORMAT)}"
    ddl = ddl.replace(_LIBRARY, dataset_id).replace(literal(_DESCRIPTION), literal(description))
    return Routine(ResourceId.parse(f"{dataset_id}.{name}"), ddl, description)
