"""The manual's commands and links."""

import json
import re
import shlex
import shutil
import socket
import subprocess
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from nerle.cli import app
from tests.samples import command, run

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *(page for top in ("docs", "examples", "src") for page in (ROOT / top).rglob("*.md"))]


def test_the_tutorial_runs(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text("utf-8"), re.DOTALL)
    *steps, serve = map(shlex.split, "".join(blocks).splitlines())
    for words in steps:
        done = run(*words[1:]) if words[0] == "nerle" else subprocess.run(words, capture_output=True)
        assert done.returncode == 0, done.stderr
    assert "SYMPTOM" in Path("tagged.csv").read_text("utf-8")

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen(command(*serve[1:], "--port", port), stderr=subprocess.PIPE, encoding="utf-8") as server:
        try:
            assert "Serving on" in server.stderr.readline()
            body = json.dumps({"text": "他因为头痛吃了布洛芬。"}).encode()
            request = Request(f"http://127.0.0.1:{port}/tag", body, {"Content-Type": "application/json"})
            answer = json.load(build_opener(ProxyHandler({})).open(request, timeout=60))
        finally:
            server.terminate()
    assert [(entity["text"], entity["label"]) for entity in answer["entities"]] == [
        ("头痛", "SYMPTOM"),
        ("布洛芬", "DRUG"),
    ]


@pytest.mark.parametrize("function", [each.callback for each in app.registered_commands], ids=lambda f: f.__name__)
def test_each_command_has_an_example_and_a_row_in_the_manual(function):
    assert f"Example: nerle {function.__name__} " in function.__doc__
    assert f"| `{function.__name__} " in (ROOT / "docs/commands.md").read_text("utf-8")


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8"))]
    assert len(links) > 20
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
