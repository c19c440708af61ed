"""The `outputs:` key of a flow: where its dates go besides the table."""

import hashlib
import re
from collections.abc import Iterable
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, StringConstraints, model_validator

from bqtools.library.options import ANY_CASE
from bqtools.sql import ResourceId, identifier, literal
from bqtools.stores.location import Location, StoreOptions, http_address

ENVIRONMENT_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
_SECRET_HEADER = re.compile(r"authorization|cookie|token|secret|password|api-?key", re.IGNORECASE)
_OWN_HEADER = re.compile(r"idempotency-key|content-length|bqtools-.*", re.IGNORECASE)
_HeaderName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]+$")]


class Output(StoreOptions):
    url: str
    """A folder, as `s3://bucket/path`, `gs://bucket/path`, `az://container/path` or a local path; or an HTTP url."""
    method: Annotated[Literal["deliver", "export"], ANY_CASE] = "deliver"
    """`deliver` is sent by `bqtools deliver`; `export` is written to Cloud Storage by the scheduled script."""
    format: Annotated[Literal["jsonl", "parquet", "json"], ANY_CASE] = "jsonl"
    """`jsonl`; `parquet` for a folder; `json`, an array of rows, for HTTP."""
    headers: dict[_HeaderName, str] = Field(default={})
    """HTTP headers. `${NAME}` stands for an environment variable."""
    batch_rows: Annotated[int, Field(ge=1, le=100_000)] = 500
    """The most rows in one HTTP request."""
    retries: Annotated[int, Field(ge=0, le=20)] = 5
    """How often an HTTP request is repeated before the delivery fails."""

    @property
    def is_http(self) -> bool:
        return self.url.lower().startswith(("http://", "https://"))

    @property
    def name(self) -> str:
        """The output in reports and on record. A digest stands for an HTTP path, which may be a webhook's secret."""
        if self.is_http:
            parts = urlsplit(self.url)
            return f"{parts.scheme}://{parts.netloc}#{hashlib.sha256(self.url.encode()).hexdigest()[:8]}"
        return f"{self.url.rstrip('/')}/ as {self.format}" + (f" at {self.endpoint}" if self.endpoint else "")

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.method == "export" and not re.fullmatch(r"gs://[^*]+", self.url):
            raise ValueError("`method: export` needs a gs://bucket/path url without *: use `method: deliver` elsewhere")
        if self.is_http:
            http_address(self.url)
            kind, foreign, bad_format = "an HTTP output", {"endpoint", "region"}, "parquet"
        else:
            Location.parse(self.url)
            kind, foreign, bad_format = "a folder", {"headers", "batch_rows", "retries"}, "json"
        if self.method == "export":
            kind, foreign = "an export", foreign | {"endpoint", "region"}
        if given := sorted(foreign & self.model_fields_set):
            raise ValueError(f"`{given[0]}` does not apply to {kind}: remove it")
        if self.format == bad_format:
            raise ValueError(f"{kind} cannot have the format {bad_format}: use jsonl")
        for name, value in self.headers.items():
            if _OWN_HEADER.fullmatch(name):
                raise ValueError(f"bqtools sets the header {name} itself: remove it")
            if _SECRET_HEADER.search(name) and not ENVIRONMENT_VARIABLE.search(value):
                raise ValueError(f"the header {name} holds a secret: write ${{NAME}} and set that environment variable")
        return self


def export_statements(outputs: Iterable[Output], library: str, destination: ResourceId) -> list[str]:
    """The calls that follow `run_flow` in a flow's script."""
    procedure = identifier(f"{library}.export_changed_dates")
    return [
        f"CALL {procedure}({literal(str(destination))}, {literal(output.url)}, {literal(output.format)})"
        for output in outputs
        if output.method == "export"
    ]
