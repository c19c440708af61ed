"""Start and stop the embedded engine."""

import contextlib
import gc
import logging
import socket
import tempfile
import threading
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Self

from bqtools.errors import BqtoolsError
from bqtools.local.clock import CLOCK

if TYPE_CHECKING:
    from google.cloud import bigquery

    from bqtools.local.billing import Meter
    from bqtools.local.observation import Observation

HOST = "127.0.0.1"
_running = threading.Lock()


class Engine:
    """BigQuery's REST API on a loopback port, served by a thread of this process. One can run at a time.

    `port` 0 picks a free port. Without `data_dir`, everything is gone when the engine stops.
    Each of `observers` is told of every statement and scripting expression before it runs, and fails it by raising.
    """

    meter: "Meter"
    """The first observer, which works out the bytes that BigQuery would bill."""

    def __init__(self, port: int = 0, data_dir: Path | str | None = None) -> None:
        self.port = port
        self.data_dir = data_dir
        self.observers: list[Callable[[Observation], None]] = []
        self._stack = contextlib.ExitStack()

    @staticmethod
    def is_running() -> bool:
        """Whether this process has an engine, and so can start no other."""
        return _running.locked()

    @property
    def endpoint(self) -> str:
        return f"http://{HOST}:{self.port}"

    def client(self, project: str = "local") -> "bigquery.Client":
        """Return the official client, pointed at this engine."""
        from google.auth.credentials import AnonymousCredentials
        from google.cloud import bigquery

        client = bigquery.Client(project, AnonymousCredentials(), client_options={"api_endpoint": self.endpoint})
        client._http.trust_env = False  # Or else HTTP_PROXY would get the requests.
        return client

    def set_clock(self, moment: datetime | None) -> None:
        """Let the engine's time run on from `moment`, or return to the real time if it is None."""
        CLOCK.set(moment)

    @contextlib.contextmanager
    def stopped_clock(self, moment: datetime) -> Iterator[None]:
        """Within it, SQL reads exactly this time (UTC if it has no time zone)."""
        before, CLOCK.held = CLOCK.held, moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
        try:
            yield
        finally:
            CLOCK.held = before

    def flush_streaming(self) -> None:
        """Move every streamed row from its table's buffer to its partition, as 90 minutes on the clock would."""
        from bqtools.local import catalog, streaming

        for reference in catalog.every_table():
            streaming.flush(reference)

    def storage_path(self, uri: str) -> Path:
        """Return the local file or folder that stands for a `gs://` URI in loads and exports."""
        from local_bigquery.jobs import storage

        return Path(storage._local(uri))

    def __enter__(self) -> Self:
        if find_spec("local_bigquery") is None:
            raise BqtoolsError(
                "The embedded engine is not installed. On Python 3.13 or later, run `pip install '.[local]'` "
                "in a clone of bqtools."
            )
        with contextlib.ExitStack() as stack:
            if not _running.acquire(blocking=False):
                raise BqtoolsError("An embedded engine is already running in this process. Use it, or stop it first.")
            stack.callback(_running.release)
            listener = stack.enter_context(self._listen())
            self._open(stack)
            self._serve(stack, listener)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _listen(self) -> socket.socket:
        try:
            listener = socket.create_server((HOST, self.port))
        except OSError as error:
            raise BqtoolsError(f"Cannot listen on port {self.port}: {error.strerror}. Choose another port.") from error
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = listener.getsockname()[1]
        return listener

    def _open(self, stack: contextlib.ExitStack) -> None:
        import duckdb
        from local_bigquery.settings import settings

        from bqtools.local import correction_order, observation
        from bqtools.local.billing import Meter
        from bqtools.local.corrections import offline

        # sqlglot warns of each table option that DuckDB lacks, though the engine keeps those itself.
        logging.getLogger("sqlglot").setLevel(logging.ERROR)
        correction_order.install()
        settings.data_dir = Path(self.data_dir or stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        settings.storage_emulator_host = None
        try:
            settings.data_dir.mkdir(parents=True, exist_ok=True)
            stack.callback(offline.start(kept=self.data_dir is not None).close)
        except (OSError, duckdb.IOException) as error:
            raise BqtoolsError(
                f"Cannot keep data in {self.data_dir}: {error}. Choose a folder that no other engine is using."
            ) from error
        # Syntax trees are many small objects, and Python's default pace of collection takes a quarter of the time.
        stack.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(100_000, 50, 50)
        observation.ENGINE[:] = [self]
        stack.callback(CLOCK.set, None)
        self.meter = Meter()
        self.observers.insert(0, self.meter)
        stack.callback(self.observers.remove, self.meter)

    def _serve(self, stack: contextlib.ExitStack, listener: socket.socket) -> None:
        import uvicorn
        from local_bigquery import app

        from bqtools.local.loopback import LoopbackOnly

        config = uvicorn.Config(
            LoopbackOnly(app), log_config=None, lifespan="off", timeout_keep_alive=600, timeout_graceful_shutdown=1
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
