"""The script that puts the library in place, for someone who has only BigQuery's console."""

from bqtools.cloud.client import location_of
from bqtools.library.routines import CONTENT_NAME, MANIFEST, render_library, templates
from bqtools.library.templates import render_template
from bqtools.sql.routine import Routine
from bqtools.version import __version__

# BigQuery takes a query of 1,024,000 characters. The rest is left for the checks, and for an editor's line ends.
_MOST_BYTES = 950_000


def install_scripts(library: str, region: str) -> list[str]:
    """One script, or several to run in order if one query cannot hold it. `library` is `project.dataset`."""
    # As in a deploy, run_flow is switched when all else is in place.
    last = {"run_flow": 1, MANIFEST: 2}
    routines = sorted(render_library(library), key=lambda routine: last.get(routine.id.name, 0))
    parts = _parts(routines)
    shared = {
        "library": library,
        "location": location_of(region),
        "version": __version__,
        "plain_names": [routine.id.name for routine in routines if not CONTENT_NAME.fullmatch(routine.id.name)],
        "public_functions": {each.name for each in templates() if each.is_public and not each.is_procedure},
        "count": len(parts),
    }
    scripts: list[str] = []
    earlier: list[str] = []
    for number, part in enumerate(parts, 1):
        scripts.append(render_template("scripts/install.sql", **shared, routines=part, number=number, earlier=earlier))
        earlier = [routine.id.name for routine in part]
    return scripts


def _parts(routines: list[Routine]) -> list[list[Routine]]:
    """Filled from the end, so that the last part has all the public routines, and no earlier one changes a flow."""
    parts: list[list[Routine]] = [[]]
    room = _MOST_BYTES
    for routine in reversed(routines):
        length = len(routine.ddl.encode())
        if length > room:
            parts.insert(0, [])
            room = _MOST_BYTES
        parts[0].insert(0, routine)
        room -= length
    return parts
