"""None of these clients has our schemas: they have Serving's own, or ask the server."""

import base64
import gzip
import json
import os
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import grpc
import numpy as np
import pytest
import tensorflow as tf
from google.protobuf.json_format import MessageToDict, ParseDict
from grpc_health.v1 import health_pb2, health_pb2_grpc
from tensorflow_serving.apis import (
    classification_pb2,
    get_model_metadata_pb2,
    get_model_status_pb2,
    inference_pb2,
    model_management_pb2,
    model_service_pb2_grpc,
    predict_pb2,
    prediction_log_pb2,
    prediction_service_pb2_grpc,
    regression_pb2,
)

RECORDED = sorted(Path(os.environ.get("CONFORMANCE", "/nonexistent")).glob("models/serving_*"))
EXAMPLE = {"features": {"feature": {"x": {"floatList": {"value": [1.5]}}}}}
INPUT = {"exampleList": {"examples": [EXAMPLE]}}
CLASSES = {
    "classifications": [
        {"classes": [{"label": "up", "score": 1.5}, {"label": "down", "score": -1.5}]}
    ]
}
VALUES = {"regressions": [{"value": 3}]}


def spec(signature, **more):
    return {"modelSpec": {"name": "model", "signatureName": signature, **more}}


def answer(signature):
    return spec(signature, version="1")


def floats(*values):
    shape = {"dim": [{"size": "1"}, {"size": "3"}]}
    return {"dtype": "DT_FLOAT", "tensorShape": shape, "floatVal": list(values)}


# Each method's request type, a request, and its reply.
CALLS = {
    "PredictionService/Predict": (
        predict_pb2.PredictRequest,
        spec("") | {"inputs": {"x": floats(1, 2, 3)}},
        answer("serving_default") | {"outputs": {"y": floats(2, 4, 6)}},
    ),
    "PredictionService/Classify": (
        classification_pb2.ClassificationRequest,
        spec("classify") | {"input": INPUT},
        answer("classify") | {"result": CLASSES},
    ),
    "PredictionService/Regress": (
        regression_pb2.RegressionRequest,
        spec("regress") | {"input": INPUT},
        answer("regress") | {"result": VALUES},
    ),
    "PredictionService/MultiInference": (
        inference_pb2.MultiInferenceRequest,
        {"tasks": [spec("regress") | {"methodName": "tensorflow/serving/regress"}], "input": INPUT},
        {"results": [answer("regress") | {"regressionResult": VALUES}]},
    ),
    "ModelService/GetModelStatus": (
        get_model_status_pb2.GetModelStatusRequest,
        spec(""),
        {"model_version_status": [{"version": "1", "state": "AVAILABLE", "status": {}}]},
    ),
}


@pytest.fixture
def start(tmp_path):
    processes = []

    def run(model):
        with (
            socket.create_server(("127.0.0.1", 0)) as a,
            socket.create_server(("127.0.0.1", 0)) as b,
        ):
            rest, rpc = a.getsockname()[1], b.getsockname()[1]
        base = tmp_path / str(len(processes))
        base.mkdir()
        (base / "1").symlink_to(model)
        flags = f"--host=127.0.0.1 --port={rpc} --rest_api_port={rest} --model_name=model"
        words = [os.environ["SERVER"], *flags.split(), f"--model_base_path={base}"]
        processes.append(subprocess.Popen(words))
        channel = grpc.insecure_channel(f"127.0.0.1:{rpc}", [("grpc.enable_http_proxy", 0)])
        grpc.channel_ready_future(channel).result(60)
        return SimpleNamespace(
            base=str(base),
            url=f"http://127.0.0.1:{rest}/v1/models/model",
            address=f"127.0.0.1:{rpc}",
            PredictionService=prediction_service_pb2_grpc.PredictionServiceStub(channel),
            ModelService=model_service_pb2_grpc.ModelServiceStub(channel),
            health=health_pb2_grpc.HealthStub(channel),
        )

    yield run
    for process in processes:
        process.terminate()
        assert process.wait() == 0


@pytest.fixture
def server(start):
    return start(os.environ["MODEL"])


def with_python(server, method, kind, request):
    service, name = method.split("/")
    return MessageToDict(getattr(getattr(server, service), name)(ParseDict(request, kind())))


def grpcurl(server, method, request):
    words = ["grpcurl", "-plaintext", "-d", json.dumps(request), server.address, method]
    return json.loads(subprocess.check_output(words))


def with_grpcurl(server, method, kind, request):
    reply = getattr(sys.modules[kind.__module__], kind.__name__.replace("Request", "Response"))()
    return MessageToDict(ParseDict(grpcurl(server, f"tensorflow.serving.{method}", request), reply))


def curl(server, path, body=None):
    data = [] if body is None else ["-d", json.dumps(body)]
    return json.loads(
        subprocess.check_output(["curl", "-s", "--noproxy", "*", *data, server.url + path])
    )


@pytest.mark.parametrize("call", [with_python, with_grpcurl])
def test_every_method_of_grpc(server, call):
    for method, (kind, request, reply) in CALLS.items():
        assert call(server, method, kind, request) == reply

    kind = get_model_metadata_pb2.GetModelMetadataRequest
    request = spec("") | {"metadataField": ["signature_def"]}
    reply = call(server, "PredictionService/GetModelMetadata", kind, request)
    signature = reply["metadata"]["signature_def"]["signatureDef"]["pair"]
    assert signature["inputs"]["b"]["dtype"] == "DT_INT64"

    model = {"name": "other", "basePath": server.base, "modelPlatform": "tensorflow"}
    model |= {"modelVersionPolicy": {"specific": {"versions": [1]}}, "versionLabels": {"new": 1}}
    request = {"config": {"modelConfigList": {"config": [model]}}}
    kind = model_management_pb2.ReloadConfigRequest
    assert call(server, "ModelService/HandleReloadConfigRequest", kind, request) == {"status": {}}
    kind, _, reply = CALLS["ModelService/GetModelStatus"]
    request = {"modelSpec": {"name": "other", "versionLabel": "new"}}
    assert call(server, "ModelService/GetModelStatus", kind, request) == reply


def test_health(server):
    serving = health_pb2.HealthCheckResponse(status="SERVING")
    assert server.health.Check(health_pb2.HealthCheckRequest()) == serving
    assert next(server.health.Watch(health_pb2.HealthCheckRequest())) == serving
    assert grpcurl(server, "grpc.health.v1.Health/Check", {}) == {"status": "SERVING"}


def test_every_method_of_rest(server):
    assert curl(server, ":predict", {"instances": [[1, 2, 3]]}) == {"predictions": [[2, 4, 6]]}
    for name, result in (("classify", [["up", 1.5], ["down", -1.5]]), ("regress", 3)):
        body = {"signature_name": name, "examples": [{"x": 1.5}]}
        assert curl(server, f"/versions/1:{name}", body) == {"results": [result]}
    ParseDict(curl(server, ""), status := get_model_status_pb2.GetModelStatusResponse())
    assert status.model_version_status[0].state == 30
    metadata = curl(server, "/metadata")["metadata"]["signature_def"]
    assert "pair" in ParseDict(metadata, get_model_metadata_pb2.SignatureDefMap()).signature_def


def test_a_warm_up_file_that_tensorflow_wrote(start, tmp_path):
    model = tmp_path / "model"
    (model / "assets.extra").mkdir(parents=True)
    for file in Path(os.environ["MODEL"]).iterdir():
        (model / file.name).symlink_to(file)
    count = spec("count") | {"inputs": {"by": {"dtype": "DT_INT32", "intVal": [9]}}}
    logs = {"predictLog": count}
    for log in ("Classify", "Regress", "MultiInference"):
        logs[log[0].lower() + log[1:] + "Log"] = CALLS[f"PredictionService/{log}"][1]
    with tf.io.TFRecordWriter(str(model / "assets.extra/tf_serving_warmup_requests")) as file:
        for name, request in logs.items():
            log = ParseDict({name: {"request": request}}, prediction_log_pb2.PredictionLog())
            file.write(log.SerializeToString())
    assert curl(start(model), ":predict", {"signature_name": "count", "inputs": 0}) == {
        "outputs": 11
    }


def array(recorded):
    if "strings" in recorded:
        values = np.array([base64.b64decode(each) for each in recorded["strings"]], object)
    else:
        dtype = tf.as_dtype(recorded["dtype"]).as_numpy_dtype
        values = np.frombuffer(base64.b64decode(recorded["data"]), dtype)
    return values.reshape(recorded["shape"])


def over_grpc(server, signature, inputs):
    request = ParseDict(spec(signature), predict_pb2.PredictRequest())
    for name, values in inputs.items():
        request.inputs[name].CopyFrom(tf.make_tensor_proto(values))
    (output,) = server.PredictionService.Predict(request).outputs.values()
    return tf.make_ndarray(output)


def over_rest(server, signature, inputs):
    text = json.dumps(
        {name: values.tolist() for name, values in inputs.items()},
        default=lambda data: {"b64": base64.b64encode(data).decode()},
    )
    body = {"signature_name": signature, "inputs": json.loads(text)}
    return np.float32(curl(server, ":predict", body)["outputs"])


@pytest.mark.parametrize("predict", [over_grpc, over_rest])
@pytest.mark.parametrize("folder", RECORDED, ids=lambda folder: folder.name)
def test_servings_own_models_give_their_recorded_results(start, folder, predict):
    server = start(folder.resolve() / "model")
    signatures = curl(server, "/metadata")["metadata"]["signature_def"]["signature_def"]

    def keys(signature, side):
        return {info["name"]: key for key, info in signature[side].items()}

    for run in json.loads(gzip.decompress((folder / "case.json.gz").read_bytes()))["runs"]:
        name, inputs = next(
            (name, keys(each, "inputs"))
            for name, each in signatures.items()
            if set(keys(each, "inputs")) == set(run["feeds"])
            and list(keys(each, "outputs")) == run["fetches"]
        )
        feeds = {inputs[tensor]: array(value) for tensor, value in run["feeds"].items()}
        got = predict(server, name, feeds)
        np.testing.assert_array_equal(got, array(run["expected"][0]), strict=True)
