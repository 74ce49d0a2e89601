"""Servers on loopback, and clients of both protocols whose messages come from our schemas."""

import contextlib
import functools
import http.client
import json
import os
import re
import signal
import socket
import subprocess
import time
from pathlib import Path

import grpc
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

ROOT = Path(__file__).parents[2]
PROGRAM = Path(os.environ.get("ANABRANCH", ROOT / "build/bin/anabranch")).absolute()
MODEL_SERVER = PROGRAM.with_name("tensorflow_model_server")
MODEL = ROOT / "tests/data/serve/model"
HOST = "127.0.0.1"
PATIENCE = 60  # Seconds, which only a failing test waits.
FOREVER = 2**60  # Steps of the signature "spin".
Code = grpc.StatusCode


@functools.cache
def schemas():
    words = ["protoc", "-I.", "--include_imports", "-o/dev/stdout"]
    words += ["serve/schema/serving.proto", "serve/schema/health.proto"]
    pool = descriptor_pool.DescriptorPool()
    compiled = subprocess.check_output(words, cwd=ROOT)
    for file in descriptor_pb2.FileDescriptorSet.FromString(compiled).file:
        pool.Add(file)
    return pool


def message(name, fields):
    descriptor = schemas().FindMessageTypeByName(name)
    return json_format.ParseDict(fields, message_factory.GetMessageClass(descriptor)())


def method_named(name):
    for service in ("PredictionService", "ModelService", "Health"):
        package = "grpc.health.v1" if service == "Health" else "tensorflow.serving"
        if method := schemas().FindServiceByName(f"{package}.{service}").methods_by_name.get(name):
            return method
    raise KeyError(name)


def tensor(dtype, shape, **values):
    return {"dtype": dtype, "tensor_shape": {"dim": [{"size": n} for n in shape]}, **values}


def prediction(signature="", name="model", spec=(), **inputs):
    return {
        "model_spec": {"name": name, "signature_name": signature, **dict(spec)},
        "inputs": inputs,
    }


def spinning(steps):
    return prediction("spin", steps=tensor("DT_INT64", [1], int64_val=[steps]))


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


def free_ports():
    with socket.create_server((HOST, 0)) as one, socket.create_server((HOST, 0)) as other:
        return one.getsockname()[1], other.getsockname()[1]


@contextlib.contextmanager
def fails(code, words=""):
    with pytest.raises(grpc.RpcError) as caught:
        yield
    assert caught.value.code() == code, caught.value.details()
    assert words in caught.value.details()


class Server:
    """It must end well when it is told to, which a sanitizer's finding would prevent."""

    def __init__(self, words, log):
        self.log_path = log
        with log.open("w") as file:
            self.process = subprocess.Popen(list(map(str, words)), stdout=file, stderr=file)
        eventually(lambda: self.process.poll() is not None or self.find_ports())
        assert self.process.poll() is None, self.log
        self.tls = None
        self.channel = self.new_channel()

    def find_ports(self):
        rest = re.search(r"on https?://[\d.]+:(\d+)", self.log)
        rpc = re.search(r"gRPC (?:listens )?on [\d.]+:(\d+)", self.log)
        self.rest_port, self.grpc_port = (match and int(match[1]) for match in (rest, rpc))
        return rest and rpc

    @property
    def log(self):
        return self.log_path.read_text()

    def stop(self):
        self.channel.close()
        self.process.send_signal(signal.SIGTERM)
        try:
            assert self.process.wait(PATIENCE) == 0, self.log
        finally:
            self.process.kill()

    def new_channel(self, credentials=None):
        address, options = f"{HOST}:{self.grpc_port}", [("grpc.enable_http_proxy", 0)]
        if credentials:
            return grpc.secure_channel(address, credentials, options)
        return grpc.insecure_channel(address, options)

    def connect(self):
        if self.tls:
            return http.client.HTTPSConnection(
                HOST, self.rest_port, timeout=PATIENCE, context=self.tls
            )
        return http.client.HTTPConnection(HOST, self.rest_port, timeout=PATIENCE)

    def socket(self):
        return socket.create_connection((HOST, self.rest_port), PATIENCE)

    def http(self, path, body=None, headers=(), verb=None):
        """The status, and the body parsed if it is JSON."""
        data = json.dumps(body) if isinstance(body, dict) else body
        with contextlib.closing(self.connect()) as connection:
            connection.request(
                verb or ("GET" if data is None else "POST"), path, data, dict(headers)
            )
            reply = connection.getresponse()
            text = reply.read().decode()
        is_json = text and reply.getheader("Content-Type") == "application/json"
        return reply.status, json.loads(text) if is_json else text

    def rest(self, method="predict", model="model", **body):
        status, reply = self.http(f"/v1/models/{model}:{method}", body)
        assert status == 200, reply
        return reply

    def stub(self, name):
        method = method_named(name)
        kind = self.channel.unary_stream if method.server_streaming else self.channel.unary_unary
        return kind(
            f"/{method.containing_service.full_name}/{name}",
            lambda fields: message(method.input_type.full_name, fields).SerializeToString(),
            message_factory.GetMessageClass(method.output_type).FromString,
        )

    def call(self, name, fields, timeout=PATIENCE):
        return self.stub(name)(fields, timeout)

    def states(self, model="model"):
        _, reply = self.http(f"/v1/models/{model}")
        return {int(s["version"]): s["state"] for s in reply.get("model_version_status", [])}

    def metric(self, start):
        lines = self.http("/monitoring/prometheus/metrics")[1].splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(start))

    def wait_for_queue(self, length):
        eventually(lambda: self.metric("anabranch_queue_requests") == length)


def text_model(number, elements=1):
    """A saved_model.pbtxt whose y is x plus the number, which it has in so many elements."""
    floats = (
        "attr { key: 'T' value { type: DT_FLOAT } } attr { key: 'dtype' value { type: DT_FLOAT } }"
    )
    value = f"dtype: DT_FLOAT tensor_shape {{ dim {{ size: {elements} }} }} float_val: {number}"
    value = f"attr {{ key: 'value' value {{ tensor {{ {value} }} }} }}"
    port = "value { name: '%s:0' dtype: DT_FLOAT tensor_shape { dim { size: -1 } } }"
    return f"""meta_graphs {{
      meta_info_def {{ tags: 'serve' }}
      graph_def {{
        node {{ name: 'x' op: 'Placeholder' {floats} }}
        node {{ name: 'n' op: 'Const' {floats} {value} }}
        node {{ name: 'y' op: 'AddV2' input: 'x' input: 'n' {floats} }}
      }}
      signature_def {{
        key: 'serving_default'
        value {{ inputs {{ key: 'x' {port % "x"} }} outputs {{ key: 'y' {port % "y"} }} }}
      }}
    }}"""


def add_version(base, number, elements=1):
    """It appears all at once."""
    (base / "next").mkdir(parents=True)
    (base / "next/saved_model.pbtxt").write_text(text_model(number, elements))
    (base / "next").rename(base / str(number))
