"""A proxy in front of the engine, which plays the answers that Google documents and the engine never gives."""

import http.client
import json
import re
import socket
from dataclasses import dataclass
from math import inf

from werkzeug.wrappers import Request, Response


def reply(body, status=200):
    return Response(json.dumps(body), status, content_type="application/json")


def refusal(status, reason=None, message="Something went wrong"):
    """An answer that the engine never sees. Only BigQuery gives a reason; the Data Transfer API does not."""
    details = {"errors": [{"reason": reason, "message": message}]} if reason else {}
    return lambda call: reply({"error": {"code": status, "message": message, **details}}, status)


def hang_up(call):
    call.request.environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)
    return Response()


def after_it_arrives(answer):
    """The engine carries the request out, and its answer is lost."""

    def play(call):
        call.forward()
        return answer(call)

    return play


@dataclass
class Call:
    request: Request
    port: int

    @property
    def line(self):
        """Such as `GET /bigquery/v2/projects/p/jobs/j`, followed by the SQL if there is any."""
        return f"{self.request.method} {self.request.path} {self.query.get('query', '')}".strip()

    @property
    def query(self):
        """The settings of a query, as either `jobs.query` or `jobs.insert` has them."""
        body = self.request.get_json(silent=True) or {}
        return body.get("configuration", {}).get("query", body)

    def forward(self, path=None):
        request, connection = self.request, http.client.HTTPConnection("127.0.0.1", self.port)
        try:
            connection.request(request.method, path or request.full_path, request.get_data(), dict(request.headers))
            answer = connection.getresponse()
            headers = [(key, value) for key, value in answer.getheaders() if key.lower() not in ("date", "server")]
            return Response(answer.read(), answer.status, headers)
        finally:
            connection.close()


@dataclass
class Rule:
    pattern: str
    answer: object
    times: float
    played: int = 0


class Proxy:
    """A WSGI application. What no rule matches goes to the engine."""

    def __init__(self, port):
        self.port, self.rules, self.calls = port, [], []

    def on(self, pattern, answer, times=1):
        """Answer the next calls whose `line` matches. With `times=None`, all of them."""
        self.rules.append(Rule(pattern, answer, times or inf))
        return self.rules[-1]

    def seen(self, pattern):
        return [call for call in self.calls if re.search(pattern, call.line, re.DOTALL)]

    def __call__(self, environ, start_response):
        call = Call(Request(environ), self.port)
        call.request.get_data()
        self.calls.append(call)
        for rule in list(self.rules):
            if rule.played < rule.times and re.search(rule.pattern, call.line, re.DOTALL):
                rule.played += 1
                return rule.answer(call)(environ, start_response)
        return call.forward()(environ, start_response)
