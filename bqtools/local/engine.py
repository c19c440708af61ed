"""Start and stop the embedded engine."""

import contextlib
import socket
import tempfile
import threading
from collections.abc import Callable
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

from google.auth.credentials import AnonymousCredentials
from google.cloud import bigquery

from bqtools.errors import BqtoolsError
from bqtools.local import corrections
from bqtools.local.clock import CLOCK

HOST = "127.0.0.1"


class Engine:
    """BigQuery's REST API on a loopback port, served by a thread of this process. One can run at a time.

    `port` 0 picks a free port. Without `data_dir`, everything is gone when the engine stops.
    """

    def __init__(self, port: int = 0, data_dir: Path | str | None = None) -> None:
        self.port = port
        self.data_dir = data_dir
        self.observers: list[Callable[[Any], None]] = []
        self._stack = contextlib.ExitStack()

    @property
    def endpoint(self) -> str:
        return f"http://{HOST}:{self.port}"

    def client(self, project: str = "local") -> bigquery.Client:
        """Return the official client, pointed at this engine."""
        return bigquery.Client(project, AnonymousCredentials(), client_options={"api_endpoint": self.endpoint})

    def set_clock(self, moment: datetime | None) -> None:
        """Let the engine's time run on from `moment`, or return to the real time if it is None."""
        CLOCK.set(moment)

    def __enter__(self) -> Self:
        if find_spec("local_bigquery") is None:
            raise BqtoolsError(
                "The embedded engine needs Python 3.13 and `pip install '.[local]'` in a clone of bqtools."
            )
        import uvicorn
        from local_bigquery import app
        from local_bigquery.engine import database
        from local_bigquery.settings import settings

        with contextlib.ExitStack() as stack:
            listener = stack.enter_context(socket.create_server((HOST, self.port)))
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.port = listener.getsockname()[1]
            settings.data_dir = Path(self.data_dir or stack.enter_context(tempfile.TemporaryDirectory()))
            corrections.install()
            stack.callback(database.connection().close)
            server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
            thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
