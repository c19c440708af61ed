"""File pipelines: land files in a raw table, and reshape them with actions."""
