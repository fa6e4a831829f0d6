"""The service's parts, put together as an ASGI application."""

from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError

from nerle.errors import NerleError
from nerle.runtime.recogniser import Recogniser
from nerle.scripts import known_scripts
from nerle.server import MAX_BODY_MB, MAX_QUEUE, api, label_studio, web
from nerle.server.batching import Batcher, OverloadedError
from nerle.server.guard import Guard, refusal
from nerle.server.schemas import Refusal


def create_app(
    recogniser: Recogniser, *, token: str | None = None, max_body_mb: float = MAX_BODY_MB, max_queue: int = MAX_QUEUE
) -> FastAPI:
    """Without a `token`, only requests that name a loopback host are answered."""
    recogniser.crf.compile_decoder()
    app = FastAPI(
        title="nerle",
        version=version("nerle"),
        # These two pages load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        # Traces and logs could carry a text to whatever collector the environment names.
        telemetry={"tracing": False, "logs": False},
        responses={
            "4XX": {"model": Refusal, "description": "Refused; `detail` gives the cause and the remedy."},
            503: {"model": Refusal, "description": "The queue is full."},
        },
        exception_handlers={RequestValidationError: _invalid, NerleError: _unusable, OverloadedError: _overloaded},
    )
    app.add_middleware(Guard, token=token, max_body_bytes=round(max_body_mb * 1_000_000))

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Needs no token, and waits in no queue."""
        return {"status": "UP"}

    batcher = Batcher(recogniser.pipe, max_queue)
    app.include_router(api.routes(batcher))
    app.include_router(web.routes(batcher, known_scripts(recogniser.vocabulary.keys)))
    app.include_router(label_studio.routes(batcher, recogniser.labels, recogniser.version))
    return app


async def _invalid(request: Request, error: RequestValidationError) -> Response:
    """FastAPI's own answer repeats the input, which may be large or impossible to encode."""
    if isinstance(error.body, bytes):
        return refusal(415, "The body must be JSON. Send the header Content-Type: application/json.")
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return refusal(400, f"The body is not valid JSON: {first['ctx']['error']} (character {first['loc'][1]}).")
    place = ".".join(map(str, first["loc"]))
    return refusal(422, f"{place}: {first['msg'].removeprefix('Value error, ')}. /openapi.json has the shapes.")


async def _unusable(request: Request, error: NerleError) -> Response:
    return refusal(422, str(error))


async def _overloaded(request: Request, error: OverloadedError) -> Response:
    detail = "The queue is full. Try again shortly, or start nerle serve with a larger --max-queue."
    return refusal(503, detail, {"Retry-After": "1"})
