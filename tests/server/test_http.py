"""`treenlp serve` as a client meets it, in a process that cannot import TensorFlow."""

import json
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from keras_treenlp.runtime.server.app import MAX_BODY_BYTES
from tests.server.running import TREENLP, serving

MODEL = "/v1/models/reviews"
PREDICT = f"{MODEL}:predict"
TREE = {"parents": [-1, 0, 0], "tokens": ["", "not", "good"], "length": 3}


@pytest.fixture(scope="module")
def server():
    with serving("english_sentiment", "--name", "reviews", "--model-version", 7) as running:
        yield running


def trees(*instances):
    return {"signature_name": "trees", "instances": list(instances)}


def test_the_status(server):
    status = {"error_code": "OK", "error_message": ""}
    expected = {"model_version_status": [{"version": "7", "state": "AVAILABLE", "status": status}]}
    assert server.ask(MODEL) == server.ask(f"{MODEL}/versions/7") == (200, expected)


def test_every_spelling_of_a_request_gets_the_same_answer(server):
    texts = ["Lovely.", "Dull."]
    status, reply = server.ask(PREDICT, {"instances": texts})
    rows = reply["predictions"]
    assert status == 200 and ["positive" in row["name"] for row in rows] == [True, False]
    for body in (
        {"instances": [{"text": text} for text in texts], "signature_name": ""},
        {"instances": ["Lovely.", {"b64": "RHVsbC4="}], "signature_name": "serving_default"},
    ):
        assert server.ask(f"{MODEL}/versions/7:predict", body) == (200, reply)
    columns = {key: [row[key] for row in rows] for key in rows[0]}
    for inputs in (texts, {"text": texts}):
        assert server.ask(PREDICT, {"inputs": inputs}) == (200, {"outputs": columns})


def test_a_bad_row_gets_its_own_error(server):
    body = b'{"instances": ["caf\xe9", "\\ud83d", {"b64": "/w=="}, "%s", "Lovely.", ""]}'
    status, reply = server.ask(PREDICT, body % (b"a " * 20_001))
    *invalid, long, good, empty = reply["predictions"]
    blank = {"label": "", "name": "", "probabilities": [0.0] * 5}
    assert invalid == [blank | {"error": "The text is not valid UTF-8."}] * 3
    assert status == 200 and "20,000 tokens" in long["error"]
    assert "positive" in good["name"] and good["error"] == empty["error"] == ""


UNEVEN = {"signature_name": "phrases", "instances": ["a " * 2000] + ["a"] * 1000}
REFUSALS = [
    ("/v1/models/other", None, 404, "Servable not found for request: Latest(other)"),
    (f"{MODEL}/versions/1:predict", {"instances": ["a"]}, 404, "Specific(reviews, 1)"),
    (f"{MODEL}:classify", {"examples": []}, 400, "Malformed request"),
    (PREDICT, None, 400, "Malformed request"),
    ("/elsewhere", None, 404, "Not Found"),
    (PREDICT, b"", 400, "JSON Parse error"),
    (PREDICT, b"[" * 100_000, 400, "JSON Parse error"),
    (PREDICT, ["a"], 400, "JSON object"),
    (PREDICT, {}, 400, "Missing 'inputs' or 'instances'"),
    (PREDICT, {"instances": ["a"], "inputs": ["a"]}, 400, "not both"),
    (PREDICT, {"instances": ["a"], "signature_name": "other"}, 400, "has serving_default"),
    (PREDICT, {"instances": ["a"], "signature_name": []}, 400, "must be a string"),
    (PREDICT, {"instances": "a"}, 400, "must be a list"),
    (PREDICT, {"instances": ["a", None]}, 400, "takes strings. Received: 'null'"),
    (PREDICT, {"instances": [{"b64": "*"}]}, 400, "base64"),
    (PREDICT, {"instances": [{"txt": "a"}]}, 400, "keys text"),
    (PREDICT, {"instances": []}, 400, "1 to 1,024 rows"),
    (PREDICT, {"inputs": ["a"] * 1025}, 400, "1 to 1,024 rows"),
    (PREDICT, {"instances": ["a" * 100_000] * 65}, 400, "6,400,000 characters"),
    (PREDICT, {"instances": ["a " * 2000] * 65}, 400, "128,000 tokens"),
    (PREDICT, UNEVEN, 400, "10,000,000 values"),
    (PREDICT, trees("a"), 400, "keys parents, tokens, length"),
    (PREDICT, trees(TREE, TREE | {"parents": [-1]}), 400, "Pad the shorter"),
    (PREDICT, trees(TREE | {"length": True}), 400, "takes integers"),
    (PREDICT, trees(TREE | {"length": 2**31}), 400, "takes integers"),
    (
        PREDICT,
        trees(*[{"parents": [0] * 4096, "tokens": [""] * 4096, "length": 4096}] * 65),
        400,
        "262,144 entries",
    ),
    (
        PREDICT,
        {
            "signature_name": "trees",
            "inputs": {"parents": [[-1]], "tokens": [["a"]], "length": [1, 1]},
        },
        400,
        "differ in their rows",
    ),
    ("/explain", {"text": 1}, 400, "Send a string"),
]


@pytest.mark.parametrize(("path", "body", "code", "words"), REFUSALS, ids=[r[3] for r in REFUSALS])
def test_a_wrong_request_is_refused_with_its_cause(server, path, body, code, words):
    status, reply = server.ask(path, body)
    assert status == code and list(reply) == ["error"] and words in reply["error"]


def test_the_limit_on_bytes_holds_with_and_without_a_stated_length(server):
    full = b'{"instances": ["a"]}'.ljust(MAX_BODY_BYTES)
    assert server.ask(PREDICT, full)[0] == 200
    for body in (full + b" ", iter([full, b" "])):
        status, reply = server.ask(PREDICT, body)
        assert status == 413 and "16,777,216 bytes" in reply["error"]


def test_eight_clients_get_the_answers_of_one(server):
    words = ["not", "a", "very", "good", "or", "funny", "film", ",", "but", "lovely"]
    bodies = [{"instances": [" ".join(words[at % 7 :])] * (at % 3 + 1)} for at in range(64)]

    def answer(body):
        return server.ask(PREDICT, body)[1]["predictions"]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(answer, bodies)) == list(map(answer, bodies))


def test_the_drawing_for_the_page_keeps_text_as_text(server):
    html = server.ask("/explain", {"text": "<b>not</b> bad", "width": 300})[1]["html"]
    assert "<svg" in html and "&lt;b&gt;not" in html and "<b>" not in html


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=["SIGINT", "SIGTERM"])
def test_a_signal_stops_it_after_the_request_under_way(stop):
    body = b'{"instances": ["Lovely."]}'
    with serving("english_sentiment") as server, server.connect() as connection:
        connection.putrequest("POST", "/v1/models/english_sentiment:predict")
        connection.putheader("Content-Length", len(body))
        connection.endheaders(body[:5])
        assert server.ask("/v1/models/english_sentiment")[0] == 200  # So it has the headers.
        server.process.send_signal(stop)
        with pytest.raises(ConnectionError):
            for _ in range(1000):
                time.sleep(0.05)
                with server.connect() as later:
                    later.connect()
        connection.send(body[5:])
        assert "positive" in json.load(connection.getresponse())["predictions"][0]["name"]
        _, messages = server.process.communicate(timeout=60)
        assert server.process.returncode == 0 and "Traceback" not in messages


ENDLESS_WORK = """
import threading
from keras_treenlp.runtime.server import app, listening
listening._SECONDS_TO_FINISH = 0.1
app.predict = lambda *_: (print("working"), threading.Event().wait())
"""


def test_a_stop_does_not_wait_for_work_that_outlasts_its_time():
    with serving("english_sentiment", prelude=ENDLESS_WORK) as server, server.connect() as client:
        client.request("POST", "/v1/models/english_sentiment:predict", "{}")
        assert server.process.stdout.readline() == "working\n"
        server.process.terminate()
        response = client.getresponse()
        assert response.status == 503 and "stopped" in json.load(response)["error"]
        _, messages = server.process.communicate(timeout=60)
        assert server.process.returncode == 0 and "Traceback" not in messages


def test_a_port_in_use_and_a_bad_name_are_refused(server, treenlp):
    status, _, message = treenlp("serve", "english_sentiment", "--port", server.url.split(":")[-1])
    assert status == 2 and "--port 0 takes a free one" in message
    status, _, message = treenlp("serve", "english_sentiment", "--port", 0, "--name", "a/b")
    assert status == 2 and "--name without" in message


def test_a_command_that_needs_tensorflow_names_the_remedy(tmp_path):
    command = [*TREENLP, "export", "english_sentiment", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2 and "pip install ." in result.stderr
    assert "Traceback" not in result.stderr
