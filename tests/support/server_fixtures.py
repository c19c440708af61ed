"""Fixtures for an S3 bucket, an HTTP receiver and a proxy for the engine, all on loopback."""

import pytest

from bqtools.cloud import retrying
from tests.support.proxy import Proxy
from tests.support.servers import KEYS, S3, Bucket, Receiver, serve, use_dummy_keys


@pytest.fixture(scope="session")
def s3_server():
    import boto3

    s3 = S3()
    with serve(s3) as endpoint:
        session = boto3.Session(KEYS["AWS_ACCESS_KEY_ID"], KEYS["AWS_SECRET_ACCESS_KEY"], region_name="us-east-1")
        yield s3, endpoint, session.client("s3", endpoint_url=endpoint)


@pytest.fixture
def bucket(s3_server, monkeypatch):
    use_dummy_keys(monkeypatch)
    return Bucket(*s3_server)


@pytest.fixture
def receiver():
    receiver = Receiver()
    with serve(receiver) as address:
        receiver.url = f"{address}/events"
        yield receiver


@pytest.fixture
def proxy(engine, request, monkeypatch):
    """Clients made from now on reach the engine through it, and pause for milliseconds in place of seconds."""
    if "space" in request.fixturenames:
        request.getfixturevalue("space")  # It sets the same variable.
    proxy = Proxy(engine.port)
    monkeypatch.setattr(retrying, "FIRST_PAUSE_SECONDS", 0.0005)
    with serve(proxy) as address:
        monkeypatch.setenv("BIGQUERY_EMULATOR_HOST", address)
        yield proxy
