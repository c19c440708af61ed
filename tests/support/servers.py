"""Servers on loopback: S3 from moto, and a receiver of HTTP deliveries."""

import os
import threading
import uuid
from contextlib import contextmanager

from werkzeug.serving import WSGIRequestHandler, make_server
from werkzeug.wrappers import Request, Response

KEYS = {"AWS_ACCESS_KEY_ID": "dummy-id", "AWS_SECRET_ACCESS_KEY": "dummy-secret", "AWS_REGION": "us-east-1"}


class _Quiet(WSGIRequestHandler):
    def log(self, *args):
        pass


@contextmanager
def serve(app):
    """Serve a WSGI application, and give its address."""
    server = make_server("127.0.0.1", 0, app, threaded=True, request_handler=_Quiet)
    thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()
        thread.join()


def use_dummy_keys(monkeypatch):
    for name in os.environ.copy():
        if name.startswith(("AWS_", "AZURE_", "GOOGLE_SERVICE_ACCOUNT")) and name != "AWS_EC2_METADATA_DISABLED":
            monkeypatch.delenv(name)
    for name, value in KEYS.items():
        monkeypatch.setenv(name, value)


class S3:
    """moto's S3 as a WSGI application that notes each request."""

    def __init__(self):
        from moto.server import create_backend_app

        self.app = create_backend_app("s3")
        self.requests = []

    def __call__(self, environ, start_response):
        self.requests.append(Request(environ, shallow=True))
        return self.app(environ, start_response)


class Bucket:
    """A new bucket, seen through boto3."""

    def __init__(self, s3, endpoint, client):
        self.s3, self.endpoint, self.client, self.name = s3, endpoint, client, f"b{uuid.uuid4().hex[:8]}"
        client.create_bucket(Bucket=self.name)
        s3.requests.clear()

    def put(self, key, content, **options):
        self.client.put_object(Bucket=self.name, Key=key, Body=content, **options)

    def get(self, key):
        return self.client.get_object(Bucket=self.name, Key=key)["Body"].read()

    def keys(self):
        return [item["Key"] for item in self.client.list_objects_v2(Bucket=self.name).get("Contents", [])]

    def take_downloads(self):
        """The keys that were downloaded since the last call."""
        paths = [request.path for request in self.s3.requests if request.method == "GET" and not request.args]
        self.s3.requests.clear()
        return sorted(path.removeprefix(f"/{self.name}/") for path in paths)


class Receiver:
    """A WSGI application that keeps each request, and gives the `replies` before it answers 200."""

    def __init__(self):
        self.requests = []
        self.replies = []

    def __call__(self, environ, start_response):
        request = Request(environ)
        request.get_data()
        self.requests.append(request)
        return (self.replies.pop(0) if self.replies else Response())(environ, start_response)
