"""Incremental BigQuery tables that equal a full rebuild and pay only for what changed."""

from typing import TYPE_CHECKING

from bqtools.errors import BqtoolsError, ConfigError
from bqtools.version import __version__

if TYPE_CHECKING:
    from bqtools.project import Flow, Project

__all__ = ["BqtoolsError", "ConfigError", "Flow", "Project", "__version__"]


def __getattr__(name: str) -> object:
    # Imported on first use, so that the command line starts without pydantic and Jinja.
    if name in ("Flow", "Project"):
        from bqtools import project

        return getattr(project, name)
    raise AttributeError(f"module 'bqtools' has no attribute {name!r}")
