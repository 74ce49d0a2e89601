"""What needs TensorFlow in the server's benchmarks.

server_peer.py serve MODEL PORT        The baseline: Python TensorFlow behind gRPC.
server_peer.py request X.npy FILE      Writes a request as gRPC frames it.
server_peer.py dense MODEL             Writes the wide dense model.
"""

import struct
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import grpc
import numpy as np
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

from compare.server import DENSE_INPUTS, DENSE_WIDTH


def serve(path: str, port: str) -> None:
    model = tf.saved_model.load(path)
    signature = model.signatures["serving_default"]

    def predict(request: Any, _context: Any) -> Any:
        inputs = {name: tf.constant(tf.make_ndarray(x)) for name, x in request.inputs.items()}
        outputs = {name: tf.make_tensor_proto(y) for name, y in signature(**inputs).items()}
        return predict_pb2.PredictResponse(outputs=outputs)

    server = grpc.server(ThreadPoolExecutor(4))
    others = dict.fromkeys(("Classify", "Regress", "MultiInference", "GetModelMetadata"))
    service = SimpleNamespace(Predict=predict, **others)
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(service, server)
    server.add_insecure_port(f"127.0.0.1:{port}")
    server.start()
    server.wait_for_termination()


def request(array: str, path: str) -> None:
    inputs = {"x": tf.make_tensor_proto(np.load(array))}
    data = predict_pb2.PredictRequest(model_spec={"name": "m"}, inputs=inputs).SerializeToString()
    Path(path).write_bytes(struct.pack(">BI", 0, len(data)) + data)


def dense(path: str) -> None:
    sizes = [DENSE_INPUTS, DENSE_WIDTH, DENSE_WIDTH, DENSE_WIDTH, 10]
    model = tf.Module()
    model.weights = [
        tf.Variable(tf.random.stateless_normal(shape, (1, 2), stddev=shape[0] ** -0.5))
        for shape in pairwise(sizes)
    ]

    def run(x: Any) -> Any:
        for weights in model.weights:
            x = tf.nn.relu(x @ weights)
        return x

    spec = tf.TensorSpec([None, DENSE_INPUTS], name="x")
    tf.saved_model.save(model, path, tf.function(run).get_concrete_function(spec))


if __name__ == "__main__":
    commands: dict[str, Any] = {"serve": serve, "request": request, "dense": dense}
    commands[sys.argv[1]](*sys.argv[2:])
