"""The web page. The server marks the text up, so the script never counts offsets."""

import asyncio
from importlib.resources import files

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse, JSONResponse

from nerle.display import highlight, page
from nerle.findings import Findings
from nerle.formats.jsonl import as_record
from nerle.scripts import watch_scripts
from nerle.server.batching import Batcher
from nerle.server.schemas import OneText

_POLICY = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; frame-ancestors 'none'"


def routes(batcher: Batcher, scripts: set[str]) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    static = files(__package__) / "static"
    front_page = page("nerle", (static / "body.html").read_text("utf-8"))
    script = (static / "page.js").read_bytes()

    @router.get("/")
    async def front() -> Response:
        return HTMLResponse(front_page, headers={"Content-Security-Policy": _POLICY})

    @router.get("/page.js")
    async def page_script() -> Response:
        return Response(script, media_type="text/javascript")

    @router.post("/highlight")
    async def highlighted(request: OneText) -> Response:
        findings = Findings()
        (document,) = watch_scripts(await batcher.tag([request.text]), scripts, findings)
        notes = [f"Note: {problem.what} ({problem.treatment})." for problem in findings.counts]
        markup = await asyncio.to_thread(highlight, document)
        return JSONResponse({"record": as_record(document), "html": markup, "notes": notes})

    return router
