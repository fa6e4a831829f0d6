"""The labelling loop against a real Label Studio on loopback: suggest, import, predict, export, train.

python -m venv studio && studio/bin/pip install label-studio
python benchmarks/label_studio_trial.py studio/bin/label-studio RAW -m zh

The script accepts each prediction unchanged, so the export is model-labelled.
"""

import json
import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any
from xml.sax.saxutils import quoteattr

import httpx
import typer
from serving import NERLE, served

import nerle
from nerle.formats import read_labelled

SETTINGS = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    # By default Label Studio refuses a backend on its own machine, and the webhook that it makes for one.
    "ML_BLOCK_LOCAL_IP": "false",
    "SSRF_PROTECTION_ENABLED": "false",
    "LABEL_STUDIO_USERNAME": "trial@example.com",
}
STARTING_SECONDS = 400


@contextmanager
def label_studio(program: Path, folder: Path) -> Iterator[httpx.Client]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    token, log = secrets.token_hex(20), folder / "studio.log"
    private = {"USER_TOKEN": token, "PASSWORD": secrets.token_hex(), "BASE_DATA_DIR": str(folder)}
    environment = os.environ | SETTINGS | {f"LABEL_STUDIO_{name}": value for name, value in private.items()}
    options = ["--no-browser", "--internal-host", "127.0.0.1", "--port", str(port), "--enable-legacy-api-token"]
    with (
        log.open("wb") as output,
        subprocess.Popen([program, "start", *options], env=environment, stdout=output, stderr=output) as studio,
        httpx.Client(
            base_url=f"http://127.0.0.1:{port}",
            headers={"Authorization": f"Token {token}"},
            timeout=120,
            trust_env=False,
        ) as client,
    ):
        try:
            deadline = time.monotonic() + STARTING_SECONDS
            while not _is_up(client):
                if studio.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"Label Studio did not start:\n{log.read_text()[-2000:]}")
                time.sleep(1)
            yield client
        finally:
            studio.terminate()


def _is_up(client: httpx.Client) -> bool:
    with suppress(httpx.TransportError):
        return client.get("/health").is_success
    return False


def answer(response: httpx.Response) -> Any:
    if not response.is_success:
        sys.exit(f"{response.request.url.path}: {response.status_code} {response.text[:2000]}")
    return response.json()


def confirm(holds: bool, claim: str) -> None:
    print(f"{'ok' if holds else 'FAILED'}: {claim}", flush=True)
    if not holds:
        sys.exit(1)


def walk_the_loop(studio: httpx.Client, backend: dict[str, str], raw: Path, model: str, folder: Path) -> None:
    recogniser = nerle.load(model)
    labels = "".join(f"<Label value={quoteattr(label)}/>" for label in recogniser.labels)
    config = f'<View><Labels name="label" toName="text">{labels}</Labels><Text name="text" value="$text"/></View>'
    project = answer(studio.post("/api/projects", json={"title": "trial", "label_config": config}))["id"]
    importing = f"/api/projects/{project}/import"

    subprocess.run([*NERLE, "suggest", raw, "-m", model, "-n", "40", "-o", folder / "next.json"], check=True)
    suggested = (folder / "next.json").read_bytes()
    imported = answer(studio.post(importing, files={"file": ("next.json", suggested)}))
    confirm(imported["prediction_count"] == len(json.loads(suggested)), "suggestions import with their predictions")
    plain = [f"😀𠮷 {task['data']['text']}" for task in json.loads(suggested)[:5]]
    answer(studio.post(importing, files={"file": ("plain.txt", "\n".join([*plain, "..."]).encode())}))

    connected = answer(studio.post("/api/ml", json={"project": project, "title": "nerle", **backend}))
    confirm(connected["state"] == "CO", "the backend connects, with a token")
    action = {"id": "retrieve_tasks_predictions", "project": project}
    answer(studio.post("/api/dm/actions", params=action, json={"selectedItems": {"all": True, "excluded": []}}))
    predictions = answer(studio.get("/api/predictions", params={"project": project}))
    confirm(len(predictions) == len(json.loads(suggested)) + len(plain) + 1, "each task has one prediction")

    for prediction in predictions:
        answer(studio.post(f"/api/tasks/{prediction['task']}/annotations/", json={"result": prediction["result"]}))
    export = folder / "export.json"
    export.write_text(json.dumps(answer(studio.get(f"/api/projects/{project}/export", params={"exportType": "JSON"}))))
    confirm(len(read_labelled(export)) == len(predictions), "the export holds every task")
    confirm(nerle.evaluate(export, recogniser).f1 == 1, "its spans are the model's, also after emoji")

    training = [export, "-o", folder / "model", "--pretrained", "none", "--set", "training.epochs=3"]
    subprocess.run([*NERLE, "train", *training], check=True)
    confirm(bool(nerle.load(folder / "model").labels), "a model trains on the export")


def main(
    program: Annotated[Path, typer.Argument(help="The label-studio command, in an environment of its own.")],
    raw: Annotated[Path, typer.Argument(help="A few hundred sentences that have entities.")],
    model: Annotated[str, typer.Option("--model", "-m")] = "zh",
) -> None:
    token = secrets.token_urlsafe()
    with (
        TemporaryDirectory() as folder,
        served(model, token) as (port, _),
        label_studio(program, Path(folder)) as studio,
    ):
        login = {"auth_method": "BASIC_AUTH", "basic_auth_user": "nerle", "basic_auth_pass": token}
        walk_the_loop(studio, {"url": f"http://127.0.0.1:{port}", **login}, raw, model, Path(folder))


if __name__ == "__main__":
    typer.run(main)
