"""Opening the port, and running the application on it."""

import ipaddress
import socket

import uvicorn
from starlette.types import ASGIApp

from nerle.console import say
from nerle.errors import NerleError

_SHORTEST_TOKEN = 16
_MAKE_TOKEN = 'export NERLE_TOKEN=$(python -c "import secrets; print(secrets.token_urlsafe())")'


def open_port(host: str, port: int, token: str | None) -> socket.socket:
    if token is not None and len(token) < _SHORTEST_TOKEN:
        raise NerleError(f"NERLE_TOKEN has fewer than {_SHORTEST_TOKEN} characters. Make a longer one: {_MAKE_TOKEN}")
    try:
        # IPv4 first, since that is where most clients look for "localhost".
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        if token is None and not ipaddress.ip_address(address[0]).is_loopback:
            raise NerleError(f"Other machines can reach {host}, so it needs a token. Set one: {_MAKE_TOKEN}")
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise NerleError(f"Cannot listen on {host}:{port} ({error}). Choose another --port or --host.") from None
    # Without it, each answer's body would wait 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(app: ASGIApp, listener: socket.socket) -> None:
    """Returns after SIGINT or SIGTERM, once the requests in flight are answered."""
    host, port = listener.getsockname()[:2]
    # A URL may hold a text, so there is no access log.
    server = uvicorn.Server(uvicorn.Config(app, access_log=False, log_level="warning", ws="none", lifespan="off"))
    say(f"Serving on http://{f'[{host}]' if ':' in host else host}:{port}/ (Ctrl+C stops it).")
    server.run([listener])
