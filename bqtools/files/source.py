"""The `files:` key of a flow: where its files are, and how to split them."""

from fnmatch import fnmatchcase
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from bqtools.stores.location import Location, StoreOptions

_ONE_OR_MORE = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)


def _readable(url: str) -> str:
    if "*" in Location.parse(url).path:
        raise ValueError("a url is a plain prefix, without wildcards: end it before the * and use `include`")
    return url


class Files(StoreOptions):
    url: Annotated[list[Annotated[str, AfterValidator(_readable)]], _ONE_OR_MORE, Field(min_length=1)]
    """One prefix or several: `s3://bucket/path`, `gs://bucket/path`, `az://container/path` or a local path."""
    include: Annotated[list[str], _ONE_OR_MORE] = Field(default=[])
    """Take only the objects that match one of these patterns."""
    exclude: Annotated[list[str], _ONE_OR_MORE] = Field(default=[])
    """Leave out the objects that match one of these patterns."""
    events_field: Annotated[str, Field(min_length=1)] | None = None
    """The top-level field whose array is split into events."""

    def selects(self, object_name: str) -> bool:
        """Patterns match the object's name, or any tail of it that starts after a slash."""

        def matches(patterns: list[str]) -> bool:
            return any(fnmatchcase(f"/{object_name}", f"*/{pattern.lstrip('/')}") for pattern in patterns)

        return (not self.include or matches(self.include)) and not matches(self.exclude)
