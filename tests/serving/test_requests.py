"""What an export answers to good and bad requests."""

import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

import keras_treenlp as tn
from keras_treenlp.runtime.server import limits

if sys.platform != "linux":
    pytest.skip("the C library has another name", allow_module_level=True)
from tests.release import assert_released_signatures
from tests.serving.batcher import Batcher
from tests.serving.c_api import Session
from tests.weights import with_random_weights

pytestmark = pytest.mark.filterwarnings("ignore:The parser knows few")
SAVED = Path(__file__).parents[1] / "saved"
WORDS = sorted({word for tree in tn.toy_treebank(8) for word in tree.tokens()})
GUIDE = (SAVED.parents[1] / "docs" / "serving.md").read_text(encoding="utf-8")
GOOD = ([-1, 0, 0], ["", "not", "good"])


def serve(name, folder):
    model = with_random_weights(tn.load_model(SAVED / name, compile=False), 0.6)
    model.export(folder / "1")
    assert_released_signatures(Path(name).stem, folder / "1")
    return model, Session(folder / "1")


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    return serve("v1-with_parser.keras", tmp_path_factory.mktemp("served"))


@pytest.fixture(scope="module", params=["with_parser", "convolutional"])
def on_trees(request, served, tmp_path_factory):
    if request.param == "with_parser":
        return served
    return serve(f"v1-{request.param}.keras", tmp_path_factory.mktemp("baseline"))


def texts(*rows):
    return {"text": np.array([r if isinstance(r, bytes) else r.encode() for r in rows], object)}


def trees(*rows, lengths=None):
    return {
        "parents": tf.ragged.constant([row[0] for row in rows], tf.int32).to_tensor().numpy(),
        "tokens": tf.ragged.constant([row[1] for row in rows], tf.string).to_tensor().numpy(),
        "length": np.array(lengths or [len(row[0]) for row in rows], np.int32),
    }


def test_phrases_come_with_their_places_in_code_points(served):
    model, session = served
    rows = ["Die Käse-Brötchen 😀 aren\u2019t gut. Süß!", "ok", ""]
    reply = session.run("phrases", texts(*rows))
    for row, (text, explanation) in enumerate(zip(rows, model.explain(rows), strict=True)):
        size, phrases = reply["length"][row], explanation.phrases
        spans = zip(reply["starts"][row, :size], reply["stops"][row, :size], strict=True)
        assert [text[start:stop] for start, stop in spans] == [each.text for each in phrases]
        assert reply["parents"][row, :size].tolist() == explanation.parents()
        assert [*map(bytes.decode, reply["phrase_labels"][row, :size])] == [
            p.label for p in phrases
        ]
        assert reply["name"][row].decode() == phrases[0].name


def test_a_vector_is_what_the_softmax_reads(served):
    model, session = served
    for vectors, labels, request in (
        ("vectors", "serving_default", texts("not good", "very bad soup")),
        ("tree_vectors", "trees", trees(GOOD, ([1, -1], ["very", "bad"]))),
    ):
        logits = model.output_layer(session.run(vectors, request)["vector"])
        expected = session.run(labels, request)["probabilities"]
        np.testing.assert_allclose(tf.nn.softmax(logits), expected, atol=1e-5)


@st.composite
def parent_arrays(draw):
    order = draw(st.permutations(range(draw(st.integers(1, 9)))))
    parents = [-1] * len(order)
    for at, node in enumerate(order[1:], 1):
        parents[node] = order[draw(st.integers(0, at - 1))]
    return parents, [draw(st.sampled_from(["", *WORDS[:2]])) and WORDS[at] for at in order]


@given(rows=st.lists(parent_arrays(), min_size=1, max_size=3))
def test_nodes_in_any_order_mean_what_they_do_to_from_parents(on_trees, rows):
    model, session = on_trees
    reply = session.run("trees", trees(*rows))
    for row, (parents, tokens) in enumerate(rows):
        tree = tn.Tree.from_parents(parents, tokens=tokens, labels=map(str, range(len(tokens))))
        expected = model.predict_on_batch(next(iter(tn.to_dataset([tree])))[0]).flat_values
        order = [int(node.label) for node in tree.nodes()]
        np.testing.assert_allclose(reply["phrase_probabilities"][row, order], expected, atol=1e-5)
        np.testing.assert_allclose(reply["probabilities"][row], expected[0], atol=1e-5)


def test_bad_trees_get_their_causes_and_spare_the_others(on_trees):
    _, session = on_trees
    bad = [
        ("cycle", ([-1, 2, 1], ["a", "b", "c"]), 3),
        ("cycle", ([0], ["a"]), 1),
        ("out of range", ([-1, 2], ["a", "b"]), 2),
        ("out of range", ([-1, -2], ["a", "b"]), 2),
        ("out of range", ([-1, 2**31 - 1], ["a", "b"]), 2),
        ("more than one root", ([-1, -1], ["a", "b"]), 2),
        ("UTF-8", ([-1], [b"\xff"]), 1),
        ("from 1 to", GOOD, 0),
        ("from 1 to", GOOD, -5),
        ("past the limit", ([-1] + [0] * 4096, ["a"] * 4097), 4097),
    ]
    causes, rows, lengths = zip(*bad, strict=True)
    reply = session.run("trees", trees(*rows, GOOD, lengths=[*lengths, 3]))
    assert all(c in error.decode() for c, error in zip(causes, reply["error"], strict=False))
    assert not reply["probabilities"][:-1].any()
    assert not any(reply["label"][:-1]) and not reply["length"][:-1].any()
    alone = session.run("trees", trees(GOOD))
    assert reply["error"][-1] == b""
    np.testing.assert_allclose(reply["probabilities"][-1:], alone["probabilities"], atol=1e-6)
    assert b"from 1 to" in session.run("trees", trees(([], [])))["error"][0]


def test_bad_texts_get_their_causes_and_spare_the_others(served):
    _, session = served
    bad = {
        b"caf\xe9": "UTF-8",
        b"\xed\xa0\xbd": "UTF-8",
        "a " * 20_001: "limit",
        "a" * 400_001: "limit",
    }
    good = ["not good", "a b c. " * 5000, "\ufeff\ufffd\x00\uffff", ""]
    reply = session.run("phrases", texts(*bad, *good))
    assert all(c in e.decode() for c, e in zip(bad.values(), reply["error"], strict=False))
    assert reply["length"][: len(bad) + 2].tolist() == [0, 0, 0, 0, 3, 39_999]
    assert not any(reply["error"][len(bad) :])
    alone = session.run("serving_default", texts(good[0]))["probabilities"][0]
    np.testing.assert_allclose(reply["probabilities"][len(bad)], alone, atol=1e-6)


@pytest.mark.parametrize(
    ("signature", "make", "message"),
    [
        ("serving_default", lambda: texts(*["a"] * 1025), "1 to 1,024 rows"),
        ("serving_default", texts, "1 to 1,024 rows"),
        ("serving_default", lambda: texts(*["a " * 2000] * 65), "128,000 tokens"),
        ("serving_default", lambda: texts(*["a" * 100_000] * 65), "characters"),
        ("phrases", lambda: texts("a. " * 1100, *["a"] * 1023), "With its padding"),
        ("serving_default", lambda: {"text": np.array([[b"a"], [b"b"]], object)}, "."),
        ("trees", lambda: trees(*[GOOD] * 1025), "1 to 1,024 rows"),
        ("trees", lambda: trees(GOOD, lengths=[3, 3]), "differ in their rows"),
        ("trees", lambda: {key: value[0] for key, value in trees(GOOD).items()}, "."),
    ],
)
def test_a_request_of_the_wrong_size_fails_and_the_next_is_served(served, signature, make, message):
    _, session = served
    with pytest.raises(RuntimeError, match=message):
        session.run(signature, make())
    assert session.run("serving_default", texts("fine"))["error"][0] == b""


def test_eight_threads_get_the_answers_of_one(served):
    _, session = served
    requests = [texts(*[" ".join(WORDS[at % 7 : at % 19 + 7])] * (at % 3 + 1)) for at in range(96)]

    def answer(request):
        return session.run("phrases", request)["phrase_probabilities"].tolist()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(answer, requests)) == list(map(answer, requests))


def test_every_signature_suits_rest_rows_grpc_and_the_batcher(served):
    """REST's row format needs one leading dimension on all tensors, and JSON types."""
    _, session = served
    definitions = {k: v for k, v in session.proto.signature_def.items() if not k.startswith("__")}
    assert {name: sorted(each.inputs) for name, each in definitions.items()} == {
        **{name: ["text"] for name in ("serving_default", "phrases", "vectors")},
        **{name: ["length", "parents", "tokens"] for name in ("trees", "tree_vectors")},
    }
    assert sorted(definitions["serving_default"].outputs) == [
        "error",
        "label",
        "name",
        "probabilities",
    ]
    for name, definition in definitions.items():
        assert definition.method_name == "tensorflow/serving/predict"
        for key, info in [*definition.inputs.items(), *definition.outputs.items()]:
            assert info.WhichOneof("encoding") == "name"  # dense
            assert info.tensor_shape.dim[0].size == -1
            assert tf.as_dtype(info.dtype) in (tf.string, tf.int32, tf.float32)
            assert not key.endswith("_bytes")  # REST would answer in base64.
        request = texts("a", "b c") if "text" in definition.inputs else trees(GOOD, GOOD)
        response = predict_pb2.PredictResponse()
        for key, value in session.run(name, request).items():
            response.outputs[key].CopyFrom(tf.make_tensor_proto(value))
        rows = {key: tf.make_ndarray(proto).tolist() for key, proto in response.outputs.items()}
        assert {len(each) for each in rows.values()} == {2}
        json.dumps(rows, default=bytes.decode, allow_nan=False)
    nodes = [node for each in session.proto.graph_def.library.function for node in each.node_def]
    assert not any("PyFunc" in node.op for node in nodes)
    assert not any("Xla" in node.op or "_XlaMustCompile" in node.attr for node in nodes)


def test_the_grpc_client_of_the_guide(served):
    model, session = served

    class StandIn(prediction_service_pb2_grpc.PredictionServiceServicer):
        def Predict(self, request, context):
            inputs = {key: tf.make_ndarray(proto) for key, proto in request.inputs.items()}
            reply = session.run(request.model_spec.signature_name or "serving_default", inputs)
            protos = {key: tf.make_tensor_proto(value) for key, value in reply.items()}
            return predict_pb2.PredictResponse(outputs=protos)

    client, names = GUIDE.split("```python\n")[1].split("```")[0], {}
    with ThreadPoolExecutor(1) as pool:
        server = grpc.server(pool)
        prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(StandIn(), server)
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        try:
            exec(client.replace("localhost:8500", f"127.0.0.1:{port}"), names)
        finally:
            server.stop(None).wait()
    assert names["labels"][0].decode() == model.explain(["Not bad at all."])[0].label


@pytest.fixture
def batcher(served):
    """With the batching file of the guide."""
    return Batcher(served[1], GUIDE.split("```text\n")[1].split("```")[0])


def test_merged_requests_get_the_answers_that_they_would_alone(served, batcher):
    cycle, longer = ([1, 0], ["a", "b"]), ([1, -1, 1, 2, 2], ["not", "", "", "very", "bad"])
    of_trees = [trees(GOOD), trees(cycle, longer), trees(([2, 2, -1], ["very", "bad", ""]))]
    of_texts = [texts("not good", ""), texts(b"caf\xe9"), texts("a very bad soup, I think")]
    for signature, requests in {"trees": of_trees, "phrases": of_texts}.items():
        for request, reply in zip(requests, batcher.answer(signature, requests), strict=True):
            alone = served[1].run(signature, request)
            assert reply["error"].tolist() == alone["error"].tolist()
            width = alone["phrase_probabilities"].shape[1]
            nodes = reply["phrase_probabilities"]
            np.testing.assert_allclose(nodes[:, :width], alone["phrase_probabilities"], atol=1e-6)
            assert not nodes[:, width:].any()


def test_batching_takes_as_many_rows_in_a_request_as_the_guide_says(batcher):
    most = int(re.search(r"refuses a request of more than (\d+) rows", GUIDE)[1])
    fits, too_many = batcher.answer("vectors", [texts(*"a" * most), texts(*"a" * (most + 1))])
    assert len(fits["vector"]) == most
    assert "larger than" in str(too_many)


def test_the_batch_sizes_of_the_guide_keep_merged_requests_within_the_limits():
    rows = re.findall(r"^\| (\d[\d,]*) \| ([\d,]+) \| ([\d,]+) \|$", GUIDE, re.M)
    assert len(rows) == 3
    for size, tokens, nodes in ([int(n.replace(",", "")) for n in row] for row in rows):
        assert size <= limits.MAX_ROWS
        assert size * tokens <= limits.REQUEST_TOKENS and size * nodes <= limits.REQUEST_NODES


def test_an_empty_list_fails_its_batch_unless_it_is_sent_as_the_guide_says(batcher):
    assert all(
        "empty tensor" in str(reply)
        for reply in batcher.answer("trees", [trees(GOOD), trees(([], []))])
    )
    good, empty = batcher.answer("trees", [trees(GOOD), trees(([0], [""]), lengths=[0])])
    assert good["error"][0] == b"" and b"from 1 to" in empty["error"][0]


def test_padding_hides_a_length_that_is_too_great_as_the_guide_warns(batcher):
    wrong = trees(([1, -1], ["not", "good"]), lengths=[3])
    assert b"from 1 to" in batcher.answer("trees", [wrong])[0]["error"][0]
    assert batcher.answer("trees", [wrong, trees(GOOD)])[0]["error"][0] == b""
