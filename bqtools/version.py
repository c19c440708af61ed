"""The version, apart from `bqtools/__init__.py` so that every layer can import it."""

__version__ = "0.2.0"
