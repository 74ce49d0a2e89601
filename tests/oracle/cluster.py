"""TensorFlow as the client of our workers, we as that of its servers, and both kinds mixed."""

import json
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import tensorflow as tf

ROOT = Path(__file__).parents[2]
PROGRAM = ROOT / "build" / "bin" / "anabranch"
DIGITS = ROOT / "examples" / "digits"


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


def ours_on_theirs(scratch):
    cluster = {"worker": [free_address()]}
    server = tf.distribute.Server(tf.train.ClusterSpec(cluster), "worker", 0, "grpc")
    (scratch / "cluster.json").write_text(json.dumps(cluster))
    common = [
        DIGITS / "model",
        "--input",
        DIGITS / "pixels.npy",
        "--cluster",
        scratch / "cluster.json",
    ]
    subprocess.run([PROGRAM, "run", *common, "--output", scratch], check=True)
    np.testing.assert_allclose(
        np.load(scratch / "probabilities.npy"), np.load(DIGITS / "probabilities.npy"), atol=1e-5
    )
    how = ["--labels", DIGITS / "labels.npy", "--loss", "cross-entropy", "--optimizer", "sgd"]
    subprocess.run([PROGRAM, "train", *common, *how, "--output", scratch / "there"], check=True)
    subprocess.run([PROGRAM, "train", *common[:3], *how, "--output", scratch / "here"], check=True)
    losses = [
        np.genfromtxt(scratch / where / "history.csv", delimiter=",")[1, 1]
        for where in ("there", "here")
    ]
    np.testing.assert_allclose(*losses, rtol=1e-4)
    return server


def start_workers(stack, kinds):
    cluster = {"worker": [free_address() for _ in kinds]}
    for index, kind in enumerate(kinds):
        config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
        command = [PROGRAM, "worker"] if kind == "ours" else [sys.executable, __file__, "serve"]
        worker = subprocess.Popen(command, env={**os.environ, "TF_CONFIG": config})
        stack.callback(worker.kill)
    return cluster


def serve():
    config = json.loads(os.environ["TF_CONFIG"])
    cluster = tf.train.ClusterSpec(config["cluster"])
    tf.distribute.Server(cluster, "worker", config["task"]["index"], "grpc").join()


def ours_on_a_mixture(stack, scratch):
    (scratch / "mixed.json").write_text(json.dumps(start_workers(stack, ["ours", "theirs"])))
    where = ["--cluster", scratch / "mixed.json", "--worker-timeout", "120"]
    rows = [DIGITS / "model", "--input", DIGITS / "pixels.npy"]
    subprocess.run([PROGRAM, "run", *rows, *where, "--output", scratch / "mixed"], check=True)
    np.testing.assert_allclose(
        np.load(scratch / "mixed/probabilities.npy"),
        np.load(DIGITS / "probabilities.npy"),
        atol=1e-5,
    )


def theirs_on(stack, kinds):
    cluster = start_workers(stack, kinds)
    tf.config.experimental_connect_to_cluster(
        tf.train.ClusterSpec(cluster), make_master_device_default=False
    )
    first, second = (f"/job:worker/replica:0/task:{i}/device:CPU:0" for i in range(2))

    x = tf.constant([[1.0, 2.0], [3.0, 4.0]])
    with tf.device(first):
        square = tf.matmul(x, x)
        weights = tf.Variable(square)
    assert square.device == first
    assert square.numpy().tolist() == [[7, 10], [15, 22]]
    with tf.device(second):
        assert (square + 1).numpy().tolist() == [[8, 11], [16, 23]]

    @tf.function
    def step(x):
        weights.assign_add(x)
        return tf.nn.relu(tf.nn.bias_add(tf.matmul(x, weights), [-50.0, 0.0]))

    with tf.device(first):
        assert step(x).numpy().tolist() == [[0, 64], [46, 140]]

    @tf.function
    def across(x):
        with tf.device(first):
            y = x * weights
        with tf.device(second):
            y = tf.reduce_sum(y)
        return y + 1

    assert across(x).numpy() == 8 + 24 + 54 + 104 + 1


def main():
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        if sys.argv[1:] == ["serve"]:
            return serve()
        if sys.argv[1:]:
            return theirs_on(stack, sys.argv[1:])
        ours_on_theirs(Path(scratch))
        ours_on_a_mixture(stack, Path(scratch))
        # Tensors go from the first to the second.
        for kinds in (["ours", "ours"], ["ours", "theirs"], ["theirs", "ours"]):
            subprocess.run([sys.executable, __file__, *kinds], check=True, timeout=120)
    return print("5 passed, 0 failed")


if __name__ == "__main__":
    main()
