"""The service on a free loopback port, for as long as a test needs it."""

import threading
from contextlib import contextmanager

import httpx
import uvicorn

from nerle.server.app import create_app
from nerle.server.listening import open_port


@contextmanager
def serving(ner, **options):
    """Gives a client. Requests sent before the server is up wait in the socket's backlog."""
    with open_port("127.0.0.1", 0, None) as listener:
        server = uvicorn.Server(uvicorn.Config(create_app(ner, **options), log_config=None, lifespan="off"))
        thread = threading.Thread(target=server.run, args=([listener],))
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        try:
            with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()
