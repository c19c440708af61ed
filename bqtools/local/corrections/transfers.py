"""Serve the Data Transfer API on the engine's port, so that schedules can be deployed."""

from local_bigquery import app

from bqtools.local.transfers import router


def install() -> None:
    app.include_router(router)
