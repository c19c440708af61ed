"""How a deploy knows the routines that bqtools made. Routines have no labels, so their descriptions say it."""

import re
from dataclasses import dataclass

# These texts stand in every deployed routine, and other versions of bqtools read them. Never reword them.
INTERNAL_MARK = "Internal:"
PINNED_MARK = "Transforms may call this, so no deploy removes it."
_FLOW_MARK = "Managed by bqtools."
_LIBRARY_MARK = "bqtools library"
_FORMAT_MARK = "Stored format"
_SIGNATURE = re.compile(rf"(?:{_FORMAT_MARK} (\d+); )?{_LIBRARY_MARK} (\d+(?:\.\d+)*)\S*\s*\Z")


def marked(description: str) -> str:
    """The description of a routine that belongs to a flow."""
    return f"{description} {_FLOW_MARK}"


def is_marked(description: str) -> bool:
    return description.endswith(_FLOW_MARK)


@dataclass(frozen=True)
class Signature:
    """The last line of a library routine's description: which bqtools wrote it."""

    version: str
    stored_format: int | None
    """None if bqtools 0.1 wrote it, which stores format 1."""

    @classmethod
    def of(cls, description: str) -> "Signature | None":
        match = _SIGNATURE.search(description)
        if match is None:
            return None
        return cls(match[2], int(match[1]) if match[1] else None)

    def __str__(self) -> str:
        return f"{_FORMAT_MARK} {self.stored_format}; {_LIBRARY_MARK} {self.version}"


def unsigned(description: str) -> str:
    return _SIGNATURE.sub("", description)
