import gzip
import json
import math
import re
import subprocess

import pytest
from support import ROOT

PREDICT = "/v1/models/model:predict"
ROW = {"instances": [[1, 2, 3]]}
DOUBLED = {"predictions": [[2, 4, 6]]}


def test_an_only_input_may_go_without_its_name(server):
    assert server.rest(**ROW) == server.rest(instances=[{"x": [1, 2, 3]}]) == DOUBLED
    for inputs in ([[1, 2, 3]], {"x": [[1, 2, 3]]}):
        assert server.rest(inputs=inputs) == {"outputs": [[2, 4, 6]]}


def test_several_inputs_and_outputs_go_by_rows_or_by_columns(server):
    rows = [{"a": 1, "b": [1, 2]}, {"b": [3, 4], "a": 2.5}]
    assert server.rest(signature_name="pair", instances=rows) == {
        "predictions": [{"next": 2, "sum": 3}, {"next": 3.5, "sum": 7}]
    }
    assert server.rest(inputs={"a": [1, 2.5], "b": [[1, 2], [3, 4]]}, signature_name="pair") == {
        "outputs": {"next": [2, 3.5], "sum": [3, 7]}
    }


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        ("float16", [0.5, -2.0]),
        ("bfloat16", [0.5, -2.0]),
        ("float32", [0.1, 1e-45, 3.4028235e38, math.inf, -math.inf]),
        ("float64", [0.1, 5e-324, 1e308]),
        ("bool", [True, False]),
        ("string", ['"\\\n\0', "é😀", ""]),
        *((f"int{n}", [-(2 ** (n - 1)), 2 ** (n - 1) - 1]) for n in (8, 16, 32, 64)),
        *((f"uint{n}", [0, 2**n - 1]) for n in (8, 16, 32, 64)),
    ],
)
def test_every_value_comes_back_as_it_went(server, dtype, values):
    for inputs in (values, values[0], [[values]], [], [[], []]):
        outputs = server.rest(signature_name=dtype, inputs=inputs)["outputs"]
        assert json.dumps(outputs) == json.dumps(inputs)


def test_nan_is_a_number(server):
    assert math.isnan(server.rest(signature_name="float32", inputs=math.nan)["outputs"])


def test_bytes_are_base64(server):
    assert server.rest(signature_name="text", instances=[{"b64": "/wA="}, "ab"]) == {
        "predictions": [
            {"same_bytes": {"b64": "/wA="}, "size": 2},
            {"same_bytes": {"b64": "YWI="}, "size": 2},
        ]
    }
    not_text = [{"b64": "/w=="}]
    assert server.rest(signature_name="string", inputs=not_text) == {"outputs": not_text}


def test_examples_are_classified_and_regressed(server):
    examples = [{"x": 1.5}, {"x": [2.0], "shift": 1}]
    assert server.rest("classify", signature_name="classify", examples=examples) == {
        "results": [[["up", 1.5], ["down", -1.5]], [["up", 3], ["down", -3]]]
    }
    reply = server.rest(
        "regress", signature_name="regress", context={"shift": 5}, examples=examples
    )
    assert reply == {"results": [13, 6]}


def test_status_and_metadata_have_servings_form(server):
    status = {"error_code": "OK", "error_message": ""}
    versions = {"model_version_status": [{"version": "1", "state": "AVAILABLE", "status": status}]}
    assert server.http("/v1/models/model") == (200, versions)
    assert server.http("/v1/models/model/versions/1") == (200, versions)
    _, reply = server.http("/v1/models/model/metadata")
    assert reply["model_spec"] == {"name": "model", "signature_name": "", "version": "1"}
    signature = reply["metadata"]["signature_def"]["signature_def"]["serving_default"]
    assert signature["method_name"] == "tensorflow/serving/predict"
    assert signature["inputs"]["x"] == {
        "name": "serving_default_x:0",
        "dtype": "DT_FLOAT",
        "tensor_shape": {
            "dim": [{"size": "-1", "name": ""}, {"size": "3", "name": ""}],
            "unknown_rank": False,
        },
    }


def body(signature, **members):
    return json.dumps({"signature_name": signature, **members})


@pytest.mark.parametrize(
    ("text", "status", "words"),
    [
        ("", 400, "no JSON object"),
        ("[1]", 400, "no JSON object"),
        ('{"instances": [[1, 2, 3]]', 400, "no JSON object"),
        ('{"instances": [[1, 2, 3]]} {}', 400, "goes on"),
        (b'{"instances": ["\xff"]}', 400, "UTF-8"),
        ("{}", 400, 'either "instances" or "inputs"'),
        ('{"instances": [1], "inputs": 1}', 400, "either"),
        ('{"instances": []}', 400, "empty"),
        ('{"instances": 1}', 400, "must be a list"),
        ('{"instances": [[1, 2, 3], [1]]}', 400, "lists of 3 and of 1"),
        ('{"instances": [[1], 2]}', 400, "equally deep"),
        ('{"instances": [["a"]]}', 400, "is float"),
        ('{"instances": [[null]]}', 400, "'null'"),
        ('{"instances": [[1e39]]}', 400, "cannot hold"),
        ('{"instances": [{"z": 1}]}', 400, "no input 'z'"),
        ('{"inputs": ' + "[" * 100_000 + "]" * 100_000 + "}", 400, "32 deep"),
        (body("none", inputs=1), 400, "no signature 'none'"),
        (body(1, inputs=1), 400, "must be a string"),
        (body("int8", inputs=128), 400, "cannot hold '128'"),
        (body("int32", inputs=1.5), 400, "cannot hold '1.5'"),
        (body("string", inputs={"b64": "?"}), 400, "not base64"),
        (body("complex64", inputs=1), 501, "Use gRPC"),
        (body("pair", inputs=[1]), 400, "give an object"),
        (body("pair", inputs={"a": [1]}), 400, "'b'"),
        (body("pair", instances=[{"a": 1, "b": [1, 2]}, {"a": 1}]), 400, "in each instance"),
        (body("lookup", instances=[7]), 400, "7"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_body_is_named(server, text, status, words):
    got, reply = server.http(PREDICT, text)
    assert (got, list(reply)) == (status, ["error"])
    assert words in reply["error"]


@pytest.mark.parametrize(
    ("path", "text", "status", "words"),
    [
        ("/v1/models/other:predict", ROW, 404, "Servable not found for request: Latest(other)"),
        ("/v1/models/model/versions/2:predict", ROW, 404, "Specific(model, 2)"),
        ("/v1/models/model/versions/99999999999999999999", None, 400, "no version"),
        ("/v1/models/model/labels/new:predict", ROW, 400, "no version label 'new'"),
        ("/v1/models/model:guess", ROW, 400, "Malformed request"),
        ("/v1/models/model:classify", {"examples": [{}]}, 400, "use predict"),
        ("/v1/models/model:regress", body("regress", examples=[]), 400, "no examples"),
        ("/v1/models/model:regress", body("regress", examples=[{"x": [1, "a"]}]), 400, "either"),
        (PREDICT, None, 400, "Malformed request"),
        ("/", None, 404, "under /v1/models/"),
    ],
)
def test_a_bad_path_or_method_is_named(server, path, text, status, words):
    got, reply = server.http(path, text)
    assert got == status
    assert words in reply["error"]


def test_a_body_may_be_packed_or_chunked(server):
    text = json.dumps(ROW).encode()
    assert server.http(PREDICT, gzip.compress(text), {"Content-Encoding": "gzip"}) == (200, DOUBLED)
    assert server.http(PREDICT, text, {"Content-Encoding": "gzip"})[0] == 400
    assert server.http(PREDICT, text, {"Content-Encoding": "br"})[0] == 415
    assert server.http(PREDICT, iter([text[:5], text[5:]])) == (200, DOUBLED)


def test_requests_that_are_sent_at_once_are_answered_in_order(server):
    def request(number, more=""):
        text = body("int32", inputs=number)
        return f"POST {PREDICT} HTTP/1.1\r\nContent-Length: {len(text)}\r\n{more}\r\n{text}"

    with server.socket() as client:
        client.sendall((request(1) + request(2) + request(3, "Connection: close\r\n")).encode())
        assert re.findall(r'"outputs": (\d)', client.makefile().read()) == ["1", "2", "3"]


def test_a_client_that_asks_first_is_told_to_go_on(server):
    with server.socket() as client:
        head = f"POST {PREDICT} HTTP/1.1\r\nContent-Length: 2\r\nExpect: 100-continue\r\n\r\n"
        client.sendall(head.encode())
        assert client.recv(100).startswith(b"HTTP/1.1 100")


@pytest.mark.parametrize(
    "model",
    ["tests/data/serve/model", "examples/digits/model", "tests/data/tflite/dynamic_range.tflite"],
)
def test_the_line_that_is_printed_works(serve, model):
    line = re.search(r"^  (curl .*)", serve(model=ROOT / model).log, re.MULTILINE)[1]
    reply = subprocess.check_output(line, shell=True, env={"PATH": "/usr/bin"})
    assert list(json.loads(reply)) == ["outputs"]
