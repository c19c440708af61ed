"""S3, Cloud Storage, Azure and local folders behind one interface."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from obstore.exceptions import BaseError
from obstore.store import AzureStore, GCSStore, LocalStore, S3Store

from bqtools.errors import BqtoolsError
from bqtools.stores.location import LOCAL, Location, StoreOptions, object_url

if TYPE_CHECKING:
    from obstore import BytesStream, ObjectMeta

Client = S3Store | GCSStore | AzureStore | LocalStore
SMALL_FILE_BYTES = 1 << 20


class StoreError(BqtoolsError):
    """A store could not be reached, or refused."""


@dataclass(frozen=True, slots=True)
class StoredFile:
    folder: "Folder" = field(repr=False)
    key: str
    version: str
    size: int
    modified: datetime

    @property
    def name(self) -> str:
        return self.folder.name_prefix + self.key

    @property
    def identity(self) -> tuple[str, str]:
        return self.folder.store, self.name

    def open(self) -> tuple["StoredFile", io.BufferedReader]:
        """Start the download. The file comes back as it is now, which may be newer than the listing."""
        if not self.size:
            return self, io.BufferedReader(io.BytesIO())
        with store_errors("cannot be read"):
            result = self.folder.client.get(self.key)
            file = self.folder.file(result.meta)
            if file.size <= SMALL_FILE_BYTES:
                return file, io.BufferedReader(io.BytesIO(result.bytes()))
            return file, io.BufferedReader(_Download(result.stream(min_chunk_size=SMALL_FILE_BYTES)))


@dataclass(frozen=True)
class Folder:
    """A bucket, or a directory on this machine."""

    client: Client
    store: str
    name_prefix: str = ""
    """What comes before a key in an object's name: the path of a local directory."""

    def file(self, meta: "ObjectMeta") -> StoredFile:
        # Azure quotes an ETag in a download and not in a listing.
        version = (meta["e_tag"] or meta["last_modified"].isoformat()).strip('"')
        return StoredFile(self, meta["path"], version, meta["size"], meta["last_modified"])

    def list(self, prefix: str) -> list[StoredFile]:
        """The files whose key starts with this text. obstore itself takes only whole folders as prefixes."""
        parent, _, start = prefix.rpartition("/")
        with store_errors(f"Cannot list {object_url(self.store, self.name_prefix + prefix)}"):
            found, folders = [], [parent]
            if start:
                level = self.client.list_with_delimiter(parent or None)
                found = [meta for meta in level["objects"] if meta["path"].startswith(prefix)]
                folders = [folder for folder in level["common_prefixes"] if folder.startswith(prefix)]
            chunks = (chunk for folder in folders for chunk in self.client.list(folder or None, chunk_size=1000))
            return [*map(self.file, found), *(self.file(meta) for chunk in chunks for meta in chunk)]


def open_prefix(url: str, options: StoreOptions, root: Path, create: bool = False) -> tuple[Folder, str]:
    """The folder that a url lies in, and the rest of the url. A relative path starts at `root`."""
    location = Location.parse(url)
    with store_errors(f"Cannot open {url}"):
        if location.scheme != LOCAL:
            return Folder(_cloud_client(location, options), location.store), location.path
        path = Path(os.path.normpath(root.absolute() / Path(location.path).expanduser()))
        is_folder = location.path.rpartition("/")[2] in ("", ".", "..", "~")
        directory, prefix = (path, "") if is_folder else (path.parent, path.name)
        if not create and not directory.is_dir():
            raise StoreError(f"The folder {directory} does not exist: create it, or correct the url.")
        # Names stay relative where they can, so that files do not land again when the project moves.
        relative = directory.is_relative_to(root.absolute()) or not Path(location.path).expanduser().is_absolute()
        name = Path(os.path.relpath(directory, root) if relative else directory).as_posix()
        return Folder(LocalStore(directory, mkdir=create), LOCAL, "" if name == "." else f"{name.rstrip('/')}/"), prefix


def _cloud_client(location: Location, options: StoreOptions) -> Client:
    # The default `timeout` of 30 seconds covers a whole download, however large.
    client_options = {"timeout": timedelta(hours=12), "read_timeout": timedelta(minutes=2)}
    settings: dict[str, Any] = {"client_options": client_options}
    endpoint = options.endpoint
    if location.scheme == "s3":
        endpoint = endpoint or os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
        settings |= _aws_profile()
        if options.region:
            settings["region"] = options.region
    if endpoint:
        setting = {"s3": "aws_endpoint_url_s3", "gs": "base_url", "az": "endpoint"}[location.scheme]
        settings[setting] = endpoint.rstrip("/")
        settings["client_options"] |= {"allow_http": endpoint.startswith("http://")}
    client: Client = {"s3": S3Store, "gs": GCSStore, "az": AzureStore}[location.scheme](location.bucket, **settings)
    return client


def _aws_profile() -> dict[str, Any]:
    """obstore reads keys from the environment; profiles, single sign-on and roles come from boto3."""
    if os.environ.get("AWS_ACCESS_KEY_ID") or os.environ.get("AWS_SKIP_SIGNATURE", "").lower() == "true":
        return {}
    import boto3
    from botocore.exceptions import BotoCoreError
    from obstore.auth.boto3 import Boto3CredentialProvider

    try:
        session = boto3.Session(region_name=os.environ.get("AWS_REGION"))
        if not session.get_credentials():
            raise StoreError("No AWS credentials: set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")
    except BotoCoreError as error:
        raise StoreError(f"No AWS credentials: {error}") from None
    # boto3 renews a token 15 minutes before it ends, so it must be asked more often than that.
    return {"credential_provider": Boto3CredentialProvider(session, ttl=timedelta(minutes=10))}


@contextmanager
def store_errors(what: str) -> Iterator[None]:
    """Turn a store's failure into a StoreError that holds no secret."""
    try:
        yield
    except (BaseError, OSError, ValueError) as error:
        message = str(error).partition("\n\nDebug source")[0]
        # An error body can repeat the signed request, session token and all; a query string can be a signature.
        message, xml, body = re.split(r"(<\?xml|<Error|$)", message, maxsplit=1)
        code = re.search(r"<Code>(\w+)</Code>", body)
        message = re.sub(r"(https?://[^\s?]+)\?\S*", r"\1", message) + (code[1] if xml and code else "")
        raise StoreError(f"{what}: {' '.join(message.split())}") from None


class _Download(io.RawIOBase):
    def __init__(self, chunks: "BytesStream") -> None:
        self._chunks = chunks
        self._chunk = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if count := self._chunk.readinto(buffer):
            return count
        with store_errors("the download broke off"):
            self._chunk = io.BytesIO(next(self._chunks, b""))
        return self._chunk.readinto(buffer)
