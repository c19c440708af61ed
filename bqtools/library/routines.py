"""Render the routine library for one regional dataset."""

import re
from dataclasses import dataclass
from functools import cache
from textwrap import dedent

from bqtools.library.templates import ROOT, render_template
from bqtools.sql import ResourceId
from bqtools.sql.routine import Routine, callees_first
from bqtools.version import __version__

# The last line of each description. It tells a deploy which routines are ours, and how new they are.
SIGNATURE = "bqtools library {version}"


@dataclass(frozen=True)
class Template:
    """A file under sql_templates that opens with a `/* header */` and creates the routine it is named after."""

    name: str
    path: str
    header: str

    @property
    def is_public(self) -> bool:
        return not self.header.startswith("Internal:")


@cache
def templates() -> tuple[Template, ...]:
    found = []
    for file in sorted(ROOT.rglob("*.sql")):
        if header := re.match(r"/\*(.*?)\*/\s*(?:\{%.*%\}\s*)*?CREATE OR REPLACE", file.read_text("utf-8"), re.DOTALL):
            found.append(Template(file.stem, file.relative_to(ROOT).as_posix(), dedent(header[1]).strip()))
    return tuple(found)


def dataset_name(region: str, dataset_prefix: str = "") -> str:
    """`europe-west1` gives `europe_west1`: a dataset name cannot hold a dash."""
    return dataset_prefix + region.lower().replace("-", "_")


def render_library(dataset_id: str) -> list[Routine]:
    """Every routine of the library for `project.dataset`, callees first."""
    routines = []
    for template in templates():
        description = f"{template.header}\n\n{SIGNATURE.format(version=__version__)}"
        text = render_template(template.path, library=dataset_id, description=description)
        ddl = text.partition("*/")[2].strip()
        routines.append(Routine(ResourceId.parse(f"{dataset_id}.{template.name}"), ddl, description))
    return callees_first(routines)
