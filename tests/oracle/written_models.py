"""TensorFlow runs the SavedModels that `convert`, `quantize` and `train --new-head` write, and we
run a module of TF1's Hub as it does. Run by `make oracle`."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

tf1 = tf.compat.v1
TFLITE = Path("tests/data/tflite")
RUNS = tf.train.load_checkpoint(str(TFLITE / "runs"))


def anabranch(*words):
    subprocess.run(["build/bin/anabranch", *map(str, words)], check=True, capture_output=True)


def expect_same(scratch, model, x, theirs=None, tolerance=1e-4):
    if theirs is None:
        loaded = tf.saved_model.load(str(model))
        signature = loaded.signatures.get("serving_default") or loaded.signatures["default"]
        theirs = signature(**{next(iter(signature.structured_input_signature[1])): tf.constant(x)})
    np.save(scratch / "x.npy", x)
    anabranch("run", model, "--input", scratch / "x.npy", "--output", scratch / "out")
    for name, value in theirs.items():
        ours = np.load(scratch / "out" / f"{name}.npy").astype(float)
        np.testing.assert_allclose(ours, np.array(value, float), atol=tolerance, err_msg=str(model))
    print("same:", model.name)


def converted(scratch):
    for name in ("dilated", "layers", "old_hybrid", "lstm", "int8"):
        anabranch("convert", TFLITE / f"{name}.tflite", scratch / name)
        x = RUNS.get_tensor(f"{name}/0/x")
        expect_same(scratch, scratch / name, x, tolerance=1 if name == "int8" else 1e-4)
    runs = tf.train.load_checkpoint(str(TFLITE / "operator_runs"))
    for name in ("svdf", "detection", "mediapipe_layers", "mediapipe_transforms"):
        anabranch("convert", TFLITE / f"{name}.tflite", scratch / name)
        expect_same(scratch, scratch / name, runs.get_tensor(f"{name}/0/x"))


def with_head(scratch, model, x, *options):
    np.save(scratch / "x.npy", x)
    np.save(scratch / "y.npy", np.arange(len(x)) % 3)
    tuned = scratch / f"{Path(model).name}-with-head{len(options)}"
    files = ["--input", scratch / "x.npy", "--labels", scratch / "y.npy", "--output", tuned]
    anabranch("train", model, "--new-head", *files, *options)
    expect_same(scratch, tuned, x)


def quantized(scratch):
    model = tf.Module()
    model.w = [tf.Variable(tf.random.normal(s, seed=0) / 8) for s in ([99, 64], [64, 4, 20])]
    serve = tf.function(
        lambda x: {"y": tf.einsum("abc,cde->abde", tf.gather(model.w[0], x), model.w[1])},
        input_signature=[tf.TensorSpec([None, 5], tf.int32, "x")],
    )
    tf.saved_model.save(model, str(scratch / "float"), {"serving_default": serve})
    np.save(scratch / "x.npy", x := np.arange(40, dtype=np.int32).reshape(8, 5))
    files = ["--calibrate", scratch / "x.npy", "--output", scratch / "quantized"]
    anabranch("quantize", scratch / "float", *files)
    expect_same(scratch, scratch / "quantized", x)


def quantized_with_layer_norm(scratch):
    model = tf.Module()
    model.w = [tf.Variable(tf.random.normal(s, seed=0) / 512) for s in ([64, 64], [64], [64])]

    def serve(x):
        y = tf.einsum("abc,cd->abd", x, model.w[0])
        mean, variance = tf.nn.moments(y, [2], keepdims=True)
        return {"y": tf.nn.batch_normalization(y, mean, variance, *model.w[1:], 1e-12)}

    signature = tf.function(serve, input_signature=[tf.TensorSpec([None, 5, 64], name="x")])
    tf.saved_model.save(model, str(scratch / "norm"), {"serving_default": signature})
    np.save(scratch / "x.npy", x := np.random.default_rng(0).random((8, 5, 64), np.float32))
    files = ["--calibrate", scratch / "x.npy", "--output", scratch / "quantized_norm"]
    anabranch("quantize", scratch / "norm", *files)
    expect_same(scratch, scratch / "quantized_norm", x, tolerance=1e-6)


def hub_module(scratch):
    """As Hub writes one: no saver, no tags, and a vocabulary with a partitioned embedding."""
    folder = scratch / "hub"
    (folder / "assets").mkdir(parents=True)
    words = np.array(["b", "?", "a", "c"])
    with tf.Graph().as_default(), tf1.Session() as session:
        x = tf1.placeholder(tf.string, [None])
        vocabulary = tf.lookup.KeyValueTensorInitializer(["a", "b", "c"], [1, 2, 3])
        ids = tf1.lookup.StaticHashTable(vocabulary, 0).lookup(x)
        parts = tf1.get_variable(
            "table", [4, 5], partitioner=tf1.fixed_size_partitioner(2), use_resource=False
        )
        y = tf.nn.embedding_lookup(parts, ids)
        graph = tf1.train.export_meta_graph()
        info = tf1.saved_model.build_tensor_info
        signature = tf1.saved_model.build_signature_def({"x": info(x)}, {"default": info(y)})
        graph.signature_def["default"].CopyFrom(signature)
        session.run([tf1.global_variables_initializer(), tf1.tables_initializer()])
        tf1.train.Saver().save(session, str(folder / "variables/variables"), write_meta_graph=False)
        theirs = {"default": session.run(y, {x: words})}
    (folder / "saved_model.pb").write_bytes(
        saved_model_pb2.SavedModel(meta_graphs=[graph]).SerializeToString()
    )
    expect_same(scratch, folder, words, theirs)
    with_head(scratch, folder, words)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        converted(scratch)
        quantized(scratch)
        quantized_with_layer_norm(scratch)
        pixels = np.load("examples/digits/pixels.npy")[:30]
        with_head(scratch, "examples/digits/model", pixels)
        with_head(scratch, "examples/digits/model", pixels, "--only", "*")
        with_head(
            scratch,
            TFLITE / "float16.tflite",
            np.random.default_rng(0).random((6, 6, 5, 2), np.float32),
        )
        hub_module(scratch)
