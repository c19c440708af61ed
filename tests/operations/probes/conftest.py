import json

import pytest
import requests
from werkzeug.wrappers import Request, Response

from bqtools.operations.probes import samples, scratch
from tests.support.sandbox import DATASET_PREFIX
from tests.support.servers import serve


class Proxy:
    """Stands before the engine. `answer` may reply in its place, and `edit` may change the JSON of its reply."""

    def __init__(self, engine):
        self.engine = engine
        self.answer = lambda request: None
        self.edit = lambda request, reply: None

    def __call__(self, environ, start_response):
        request = Request(environ)
        return (self.answer(request) or self.forward(request))(environ, start_response)

    def forward(self, request, path=None):
        with requests.Session() as session:
            session.trust_env = False
            reply = session.request(
                request.method,
                self.engine.endpoint + (path or request.path),
                params=request.query_string,
                data=request.get_data(),
                headers={"Content-Type": "application/json"},
            )
        if not reply.content:
            return Response(status=reply.status_code)
        body = reply.json()
        self.edit(request, body)
        return Response(json.dumps(body), reply.status_code, mimetype="application/json")

    @staticmethod
    def error(status, reason, message):
        error = {"code": status, "message": message, "errors": [{"reason": reason, "message": message}]}
        return Response(json.dumps({"error": error}), status, mimetype="application/json")


@pytest.fixture
def proxy(engine, monkeypatch):
    """Every command goes through it."""
    proxy = Proxy(engine)
    with serve(proxy) as endpoint:
        monkeypatch.setenv("BIGQUERY_EMULATOR_HOST", endpoint)
        yield proxy


@pytest.fixture
def observe(engine, monkeypatch):
    """Adds an observer for one test."""
    return lambda observer: monkeypatch.setattr(engine, "observers", [*engine.observers, observer])


@pytest.fixture
def shared_library(bq, monkeypatch):
    """The probes take the library that the tests share, and their statements are known to the type check."""
    library = bq.library
    monkeypatch.setattr(samples, "deploy_library", lambda _: library)
    monkeypatch.setattr(scratch, "PREFIX", DATASET_PREFIX)
