import json
import time
from datetime import date

import pytest
from pydantic import ValidationError
from werkzeug.wrappers import Response

from bqtools.outputs.options import Output
from bqtools.outputs.posting import Poster, PostError
from bqtools.sql import ResourceId


def send(url, rows, version="1", **options):
    with Poster(Output(url=url, **options), ResourceId.parse("acme.marts.orders")) as poster:
        poster.send_date(date(2025, 1, 2), version, map(json.dumps, rows), len(rows))


def header(receiver, name):
    return [request.headers[name] for request in receiver.requests]


@pytest.fixture
def waits(monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    return waits


def test_rows_go_in_batches_whose_keys_repeat_only_with_the_batch(receiver):
    for version in ("1", "1", "2"):
        send(receiver.url, [{}, {}, {}, {}], version, batch_rows=2)
    assert {request.data for request in receiver.requests} == {b"{}\n{}\n"}
    assert header(receiver, "Bqtools-Batch") == ["1/2", "2/2"] * 3
    keys = header(receiver, "Idempotency-Key")
    assert keys[:2] == keys[2:4] and len(set(keys)) == 4


def test_an_empty_date_is_one_request(receiver):
    send(receiver.url, [], format="json")
    assert [(request.json, request.headers["Bqtools-Date"]) for request in receiver.requests] == [([], "2025-01-02")]


def test_retries_honour_retry_after_and_keep_the_key(receiver, waits):
    for status, after in [(429, "7"), (503, "1.5"), (500, "soon")]:
        receiver.replies.append(Response(status=status, headers={"Retry-After": after}))
    send(receiver.url, [{"n": 1}])
    assert waits == [7, 1.5, 4]
    assert len(receiver.requests) == 4 and len(set(header(receiver, "Idempotency-Key"))) == 1


@pytest.mark.parametrize(("status", "requests"), [(503, 3), (401, 1), (422, 1), (302, 1)])
def test_a_failure_names_the_batch_and_the_status(receiver, waits, status, requests):
    receiver.replies += [Response(status=status, headers={"Location": receiver.url})] * 3
    with pytest.raises(PostError, match=f"batch 1/1 of 2025-01-02 got HTTP {status}"):
        send(receiver.url, [{}], retries=2)
    assert len(receiver.requests) == requests


def test_secrets_come_from_the_environment_and_stay_out_of_errors(receiver, monkeypatch):
    headers = {"Authorization": "Bearer ${REPORTS_TOKEN}"}
    with pytest.raises(PostError, match="REPORTS_TOKEN is empty"):
        send(receiver.url, [], headers=headers)
    monkeypatch.setenv("REPORTS_TOKEN", "hush\n")
    send(receiver.url, [], headers=headers)
    monkeypatch.setenv("REPORTS_TOKEN", "hush\r\nOther: 1")
    with pytest.raises(PostError, match="InvalidHeader") as raised:
        send(receiver.url, [], headers=headers)
    assert header(receiver, "Authorization") == ["Bearer hush"]
    assert "hush" not in str(raised.value) + Output(url="https://example.com/hush?key=hush").name


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"url": "s3://bucket/a", "method": "export"}, "needs a gs://"),
        ({"url": "gs://bucket/a", "method": "export", "region": "eu"}, "does not apply to an export"),
        ({"url": "out/", "batch_rows": 5}, "does not apply to a folder"),
        ({"url": "out/", "format": "json"}, "use jsonl"),
        ({"url": "https://example.com", "format": "parquet"}, "use jsonl"),
        ({"url": "https://id:key@example.com"}, "remove the credentials"),
        ({"url": "https://example.com", "headers": {"X-Api-Key": "abc"}}, "holds a secret"),
        ({"url": "https://example.com", "headers": {"Idempotency-Key": "abc"}}, "sets the header"),
    ],
)
def test_an_output_refuses_what_does_not_fit_it(options, message):
    with pytest.raises(ValidationError, match=message):
        Output(**options)
