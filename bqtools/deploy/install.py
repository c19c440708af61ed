"""One script that puts the library in place, for someone who has only BigQuery's console."""

from bqtools.cloud.client import location_of
from bqtools.errors import ConfigError
from bqtools.library.routines import CONTENT_NAME, MANIFEST, render_library, templates
from bqtools.library.templates import render_template
from bqtools.version import __version__

# BigQuery's limit on the text of a query.
LONGEST_QUERY = 1_024_000


def install_script(library: str, region: str) -> str:
    """`library` is the dataset, as `project.dataset`. The routines are those of a deploy, in a deploy's order."""
    last = {"run_flow": 1, MANIFEST: 2}
    routines = sorted(render_library(library), key=lambda routine: last.get(routine.id.name, 0))
    script = render_template(
        "scripts/install.sql",
        library=library,
        location=location_of(region),
        version=__version__,
        routines=routines,
        plain_names=[routine.id.name for routine in routines if not CONTENT_NAME.fullmatch(routine.id.name)],
        public_functions={
            template.name for template in templates() if template.is_public and not template.is_procedure
        },
    )
    if (length := len(script.encode())) > LONGEST_QUERY:
        raise ConfigError(
            f"The script for {library} has {length:,} bytes, and BigQuery takes {LONGEST_QUERY:,}: "
            "choose a shorter `dataset_prefix`, or use `bqtools deploy`."
        )
    return script
