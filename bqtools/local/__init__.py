"""An embedded stand-in for BigQuery, for tests and demos. It needs the `local` extra."""

from bqtools.local.engine import Engine

__all__ = ["Engine"]
