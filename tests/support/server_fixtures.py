"""Fixtures for an S3 bucket and an HTTP receiver on loopback."""

import pytest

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
