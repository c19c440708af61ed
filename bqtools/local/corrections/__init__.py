"""Changes that bring local-bigquery closer to BigQuery. Each module has an `install()`; they run in name order."""

import functools
import importlib
import pkgutil


@functools.cache
def install() -> None:
    """Apply every correction, once a process."""
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}").install()
