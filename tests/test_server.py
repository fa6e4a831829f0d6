import asyncio
import copy
import json
import os
import re
import signal
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

import httpx
import pytest

from nerle import Entity, NerleError
from nerle.server import guard
from nerle.server.batching import LONG_REQUEST, Batcher
from nerle.server.listening import open_port
from tests.samples import command, invented_documents, run
from tests.serving import serving

TEXT = "😀王明昨天去了北海市。"
TOKEN = "a-token-of-some-length"
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def client(ner):
    with serving(ner, max_body_mb=0.1) as client:
        yield client


@pytest.fixture
def held(ner):
    """A recogniser that stops at a text starting with "hold" until it is released."""
    slow = copy.copy(ner)
    slow.entered, slow.release = threading.Event(), threading.Event()

    def pipe(texts):
        for text in texts:
            if text.startswith("hold"):
                slow.entered.set()
                slow.release.wait(30)
            yield ner(text)

    slow.pipe = pipe
    return slow


def with_close_scores(record):
    entities = [entity | {"score": pytest.approx(entity["score"], abs=1e-4)} for entity in record["entities"]]
    return record | {"entities": entities}


def start_request(port, length):
    """Sends the headers alone. The server answers 100 once it is waiting for the body."""
    connection = socket.create_connection(("127.0.0.1", port), timeout=30)
    headers = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {length}\r\nExpect: 100-continue"
    connection.sendall(f"POST /tag?secret HTTP/1.1\r\n{headers}\r\n\r\n".encode())
    return connection


def test_concurrent_clients_get_what_the_tag_command_writes(client, model_folder):
    texts = [TEXT, "", *(document.text for document in invented_documents(60, seed=5))]
    written = run("tag", "-m", model_folder, input="\n".join(texts)).stdout.splitlines()
    expected = [with_close_scores(json.loads(line)) for line in written]
    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(lambda text: client.post("/tag", json={"text": text}).json(), texts)) == expected
    assert client.post("/tag", json={"texts": texts}).json() == expected
    assert client.post("/tag", json={"texts": []}).json() == []


def test_the_hugging_face_shape(client):
    sure = pytest.approx(1, abs=0.3)
    expected = [
        {"entity_group": "PER", "word": "王明", "start": 0, "end": 2, "score": sure},
        {"entity_group": "LOC", "word": "北海市", "start": 6, "end": 9, "score": sure},
    ]
    assert client.post("/", json={"inputs": TEXT[1:], "parameters": {}}).json() == expected
    assert client.post("/", json={"inputs": [TEXT[1:], ""]}).json() == [expected, []]


def test_openapi_describes_the_routes(client):
    assert {"/tag", "/", "/health"} <= set(client.get("/openapi.json").json()["paths"])


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("/tag", b'{"text": ', 400, "not valid JSON"),
        ("/tag", b'{"text": "\xff"}', 400, "body"),
        ("/tag", b"[" * 50_000, 400, "body"),
        ("/tag", b"", 422, "required"),
        ("/tag", b"{}", 422, 'either "text" or "texts"'),
        ("/tag", b'{"text": "a", "texts": []}', 422, 'either "text" or "texts"'),
        ("/tag", b'{"texts": ["a", NaN]}', 422, "texts.1"),
        ("/tag", json.dumps({"texts": [""] * 10_001}).encode(), 422, "at most 10000"),
        ("/tag", rb'{"text": "a\ud83d"}', 422, "lone surrogate"),
        ("/tag", rb'{"texts": ["\udc00"]}', 422, "lone surrogate"),
        ("/", rb'{"inputs": ["a", "\ud83d"]}', 422, "lone surrogate"),
        ("/highlight", rb'{"text": "\ud83d"}', 422, "lone surrogate"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_body_is_refused_with_its_cause(client, path, body, status, words):
    response = client.post(path, content=body, headers=JSON)
    assert response.status_code == status
    assert words in response.json()["detail"]


def test_a_body_sent_as_a_form_is_told_the_header_it_needs(client):
    response = client.post("/tag", data={"text": "a"})
    assert (response.status_code, "Content-Type" in response.text) == (415, True)


def test_a_large_body_is_refused_whether_or_not_it_states_its_length(client):
    with start_request(client.base_url.port, 10**12) as connection:
        assert b" 413 " in connection.recv(100)
    chunks = iter([b'{"text": "', b"a" * 60_000, b"a" * 60_000, b'"}'])
    assert client.post("/tag", content=chunks, headers=JSON).status_code == 413
    assert client.post("/tag", json={"text": "a" * 99_000}).status_code == 200


def test_a_body_that_never_comes_is_given_up_on(client, monkeypatch):
    monkeypatch.setattr(guard, "BODY_SECONDS", 0.01)
    with start_request(client.base_url.port, 10) as connection:
        assert b" 408 " in connection.makefile("rb").read()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),
        ({"Host": "[::1]:9"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Host": "other.example", "Origin": "http://other.example"}, 403),
        ({"Host": "localhost:9", "Origin": "http://localhost:10"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_a_foreign_host_or_origin_is_refused(client, headers, status):
    assert client.post("/tag", json={"text": TEXT}, headers=headers).status_code == status


def test_with_a_token_only_health_is_open(ner):
    with serving(ner, token=TOKEN) as client:

        def status(authorization, **headers):
            headers["Authorization"] = authorization
            return client.post("/tag", json={"text": TEXT}, headers=headers).status_code

        assert status(f"Bearer {TOKEN}", Host="ner.example") == 200
        assert status(f"Bearer {TOKEN}", Origin="http://other.example") == 403
        assert {status(wrong) for wrong in ("Bearer x", "Bearer", TOKEN, "Basic x", b"Bearer \xff")} == {401}
        assert client.get("/", auth=("anyone", TOKEN)).status_code == 200
        assert [client.get(path).status_code for path in ("/", "/openapi.json", "/health")] == [401, 401, 200]


def test_a_port_is_not_opened_unsafely_or_twice(client):
    with pytest.raises(NerleError, match="needs a token"):
        open_port("0.0.0.0", 0, None)
    with pytest.raises(NerleError, match="fewer than"):
        open_port("127.0.0.1", 0, "short")
    with pytest.raises(NerleError, match="another --port"):
        open_port("127.0.0.1", client.base_url.port, None)


def test_health_and_sentences_are_answered_while_a_long_text_is_tagged(held):
    with serving(held) as client, ThreadPoolExecutor() as pool:
        long = pool.submit(client.post, "/tag", json={"text": "hold" + " " * LONG_REQUEST})
        assert held.entered.wait(30)
        assert client.get("/health").json() == {"status": "UP"}
        assert client.post("/tag", json={"text": TEXT}).json()["entities"]
        assert not long.done()
        held.release.set()
        assert long.result().status_code == 200


def test_overload_gets_503_and_the_service_recovers(held):
    with serving(held, max_queue=2) as client, ThreadPoolExecutor(6) as pool:
        first = pool.submit(client.post, "/tag", json={"text": "hold"})
        assert held.entered.wait(30)
        answers = as_completed([pool.submit(client.post, "/tag", json={"text": TEXT}) for _ in range(5)])
        refused = [next(answers).result() for _ in range(3)]
        held.release.set()
        assert {(response.status_code, response.headers["Retry-After"]) for response in refused} == {(503, "1")}
        assert [answer.result().status_code for answer in (first, *answers)] == [200] * 3
        assert client.post("/tag", json={"text": TEXT}).status_code == 200


def test_waiting_requests_share_a_batch_and_a_failed_batch_harms_no_other():
    batches = []

    def pipe(texts):
        batches.append(list(texts))
        if "fail" in batches[-1]:
            raise MemoryError
        return [[Entity(0, 1, text, text)] for text in batches[-1]]

    async def requests():
        batcher = Batcher(pipe, max_queue=8)
        with pytest.raises(MemoryError):
            await batcher.tag(["fail"])
        return await asyncio.gather(*map(batcher.tag, (["a"], [], ["b", "c"])))

    labels = [[document.entities[0].label for document in answer] for answer in asyncio.run(requests())]
    assert (labels, batches) == ([["a"], [], ["b", "c"]], [["fail"], ["a", "b", "c"]])


def test_sigterm_finishes_the_request_in_flight_and_no_text_is_logged(model_folder):
    arguments = command("serve", "-m", model_folder, "--port", 0)
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    with subprocess.Popen(arguments, env=os.environ | {"NERLE_TOKEN": ""}, **output) as server:
        try:
            port = int(re.search(r"http://127\.0\.0\.1:(\d+)", server.stdout.readline())[1])
            httpx.post(f"http://127.0.0.1:{port}/tag", json={"texts": "secret"}, trust_env=False, timeout=30)
            body = json.dumps({"text": f"secret {TEXT}"}).encode()
            with start_request(port, len(body)) as connection, socket.create_connection(("127.0.0.1", port)) as idle:
                assert b" 100 " in connection.recv(100)
                idle.sendall(b"HEAD /none HTTP/1.1\r\nHost: localhost\r\n\r\n")
                assert b" 404 " in idle.recv(1000)
                server.send_signal(signal.SIGTERM)
                assert idle.recv(1) == b""  # closing idle connections is how stopping begins
                connection.sendall(body)
                assert "北海市".encode() in connection.makefile("rb").read().partition(b"entities")[2]
            assert server.communicate(timeout=30)[0] == ""
        finally:
            server.kill()
