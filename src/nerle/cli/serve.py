"""`nerle serve`."""

import os
from typing import Annotated

from typer import Option

import nerle
from nerle.cli.options import Model
from nerle.errors import require_extra
from nerle.server import MAX_BODY_MB, MAX_QUEUE


def serve(
    model: Model,
    host: Annotated[str, Option(help="Any but a loopback address needs a token in NERLE_TOKEN.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    max_body_mb: Annotated[float, Option(min=0.001, max=1000, help="A larger request gets 413.")] = MAX_BODY_MB,
    max_queue: Annotated[int, Option(min=1, help="With this many requests waiting, the next gets 503.")] = MAX_QUEUE,
) -> None:
    """Run an HTTP API, a web page and a Label Studio backend.

    Example: nerle serve -m zh --port 8000
    """
    require_extra("serve", "fastapi", "uvicorn", "defusedxml")
    from nerle.server.app import create_app
    from nerle.server.listening import open_port, run

    # Not an option, because other users of a machine can read a command's arguments.
    token = os.environ.get("NERLE_TOKEN") or None
    with open_port(host, port, token) as listener:
        run(create_app(nerle.load(model), token=token, max_body_mb=max_body_mb, max_queue=max_queue), listener)


COMMANDS = (serve,)
