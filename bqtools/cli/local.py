"""`bqtools local`: run the embedded engine."""

import contextlib
import signal
import threading
from pathlib import Path

import click


@click.group("local")
def command() -> None:
    """Run the embedded engine, a stand-in for BigQuery on this machine."""


@command.command()
@click.option("--port", type=click.IntRange(0, 65535), default=9050, show_default=True, help="0 picks a free port.")
@click.option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep datasets in this folder. Without it they are gone when the engine stops.",
)
def serve(port: int, data_dir: Path | None) -> None:
    """Serve BigQuery's REST API on 127.0.0.1 until interrupted."""
    from bqtools.local import Engine

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), Engine(port, data_dir) as engine:
        click.echo(f"Serving at {engine.endpoint}. Press Ctrl+C to stop.")
        click.echo(f"In another shell: export BIGQUERY_EMULATOR_HOST={engine.endpoint}")
        threading.Event().wait()
