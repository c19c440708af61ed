"""Incremental BigQuery tables that equal a full rebuild and pay only for what changed."""

__version__ = "0.1.0"
