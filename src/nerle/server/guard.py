"""Who may call the service, and with how large a body."""

import asyncio
import base64
import hmac
import json
import re
from collections.abc import Mapping

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

#: A client that stalls for longer would hold its memory, and keep the service from stopping.
BODY_SECONDS = 30.0

_LOOPBACK_HOST = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)


def refusal(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    # ASCII escapes, since a message may quote a field name that is not valid Unicode.
    return Response(json.dumps({"detail": detail}), status, headers, "application/json")


class Guard:
    """ASGI middleware that refuses before any of a body is parsed."""

    def __init__(self, app: ASGIApp, token: str | None, max_body_bytes: int) -> None:
        self._app, self._max_body_bytes = app, max_body_bytes
        self._token = token.encode() if token else None
        self._too_large = (
            f"The body is over the limit of {max_body_bytes:,} bytes. "
            "Send the text in parts, or start nerle serve with a larger --max-body-mb."
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refused = self._refusal(scope) if scope["type"] == "http" else None
        await (refused or self._app)(scope, self._limited(receive) if scope["type"] == "http" else receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        # A web page can point its own host name at 127.0.0.1, but it cannot know a token.
        if self._token is None and not _LOOPBACK_HOST.fullmatch(host):
            return refusal(403, "The Host is not a loopback name. Call 127.0.0.1, or set NERLE_TOKEN to allow others.")
        if origin is not None and origin.partition("://")[2].lower() != host.lower():
            return refusal(403, "Pages from another origin may not call this service. Call it from your own server.")
        if self._token and scope["path"] != "/health" and not hmac.compare_digest(_offered(headers), self._token):
            detail = "The token is missing or wrong. Send it as a Bearer token, or as the password of Basic."
            return refusal(401, detail, {"WWW-Authenticate": 'Basic realm="nerle", charset="UTF-8"'})
        if int(headers.get("content-length", 0)) > self._max_body_bytes:
            return refusal(413, self._too_large)
        return None

    def _limited(self, receive: Receive) -> Receive:
        """A chunked body states no length, so it is counted as it comes."""
        room, deadline = self._max_body_bytes, asyncio.get_running_loop().time() + BODY_SECONDS

        async def receive_within_limits() -> Message:
            nonlocal room
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                detail = f"The body took over {BODY_SECONDS:g} seconds to arrive. Send it again."
                raise HTTPException(408, detail, {"Connection": "close"}) from None
            room -= len(message.get("body", b""))
            if room < 0:
                raise HTTPException(413, self._too_large)
            return message

        return receive_within_limits


def _offered(headers: Headers) -> bytes:
    """Browsers and Label Studio can only send Basic, in which the token is the password."""
    scheme, _, value = headers.get("authorization", "").encode("latin-1").partition(b" ")
    if scheme.lower() != b"basic":
        return value if scheme.lower() == b"bearer" else b""
    try:
        return base64.b64decode(value).partition(b":")[2]
    except ValueError:
        return b""
