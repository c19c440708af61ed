"""File pipelines: land files in a raw table, reshape them with actions, and deliver the result."""
