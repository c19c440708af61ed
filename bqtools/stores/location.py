"""Addresses in object stores and local folders. Errors never repeat an address, which may hold a secret."""

import re
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, StringConstraints

from bqtools.library.options import Options

LOCAL = "file"
_SCHEMES = {"s3": "s3", "s3a": "s3", "gs": "gs", "az": "az", "azure": "az"}
_SIGNED = re.compile(r"\?(.*&)?(sig|sv|signature|x-amz-\w+|x-goog-\w+)=", re.IGNORECASE)


@dataclass(frozen=True)
class Location:
    scheme: str
    """`s3`, `gs`, `az` or `file`."""
    bucket: str
    path: str
    """Plain text: nothing in it is percent-decoded."""

    @classmethod
    def parse(cls, url: str) -> "Location":
        """Raises ValueError, so that it can serve as a validator."""
        scheme, separator, rest = url.partition("://")
        if not separator or scheme == LOCAL:
            if not (path := rest if separator else url):
                raise ValueError("the url is empty: give a bucket and prefix, or a local path")
            return cls(LOCAL, "", path)
        if scheme.lower() not in _SCHEMES:
            raise ValueError("use s3://bucket/path, gs://bucket/path, az://container/path or a local path")
        bucket, _, path = rest.partition("/")
        if not re.fullmatch(r"[\w$][\w.-]*", bucket) or _SIGNED.search(path):
            raise ValueError("give only a bucket and a path: credentials come from the environment")
        if {"", ".", ".."} & set(path.split("/")[:-1]):
            raise ValueError("remove the empty, . or .. part from the path")
        return cls(_SCHEMES[scheme.lower()], bucket, path)

    @property
    def store(self) -> str:
        """`s3://bucket`, or `file`."""
        return LOCAL if self.scheme == LOCAL else f"{self.scheme}://{self.bucket}"


def object_url(store: str, object_name: str) -> str:
    return object_name if store == LOCAL else f"{store}/{object_name}"


def http_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("write the address as https://host or https://host:port")
    if "@" in parts.netloc:
        raise ValueError("remove the credentials from the address: they come from the environment")
    return url


def _endpoint(url: str) -> str:
    if "?" in http_address(url):
        raise ValueError("remove the query from the address: credentials come from the environment")
    return url


class StoreOptions(Options):
    endpoint: Annotated[str, AfterValidator(_endpoint)] | None = None
    """The address of the store, if it is not the cloud's own."""
    region: Annotated[str, StringConstraints(pattern=r"^[\w-]+$")] | None = None
    """The region of an S3 bucket, if the environment gives none or another."""
