"""Answer only requests that are addressed to this machine.

Listening on 127.0.0.1 is not enough: a web page can have a browser send requests there, under a name of its own.
"""

import re
from typing import Any

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

_ADDRESS = r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?"
HOST = re.compile(_ADDRESS, re.IGNORECASE)
ORIGIN = re.compile(f"https?://{_ADDRESS}", re.IGNORECASE)
MESSAGE = "The embedded engine answers only requests whose Host, and Origin if any, is 127.0.0.1 or localhost."
REFUSAL: dict[str, Any] = {"code": 403, "message": MESSAGE, "errors": [{"reason": "accessDenied", "message": MESSAGE}]}


class LoopbackOnly:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        is_local = HOST.fullmatch(headers.get("host", "")) and all(map(ORIGIN.fullmatch, headers.getlist("origin")))
        answer = self.app if is_local else JSONResponse({"error": REFUSAL}, status_code=403)
        await answer(scope, receive, send)
