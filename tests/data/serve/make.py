"""Writes the model that the server's tests call. Run it with a Python that has TensorFlow 2.19."""

import shutil
from pathlib import Path

import tensorflow as tf

FOLDER = Path(__file__).resolve().parent / "model"
DTYPES = ["float16", "bfloat16", "float32", "float64", "bool", "string", "complex64"]
DTYPES += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]

model = tf.Module()
model.scale, model.calls = tf.Variable(2.0), tf.Variable(0)


def signature(body, **inputs):
    specs = [tf.TensorSpec(shape, dtype, name) for name, (dtype, shape) in inputs.items()]
    return tf.function(body).get_concrete_function(*specs)


def feature(examples):
    features = {"x": tf.io.FixedLenFeature([1], "float32")}
    features["shift"] = tf.io.FixedLenFeature([1], "int64", [0])
    parsed = tf.io.parse_example(examples, features)
    return parsed["x"] + tf.cast(parsed["shift"], "float32")


def classify(inputs):
    x = feature(inputs)
    classes = tf.tile([["up", "down"]], [tf.size(inputs), 1])
    return {"classes": classes, "scores": tf.concat([x, -x], 1)}


def spin(steps):
    """Takes as long as its largest row says."""
    last = tf.reduce_max(steps)
    _, x = tf.while_loop(lambda i, x: i < last, lambda i, x: (i + 1, tf.cos(x)), (last * 0, 0.0))
    return {"steps": steps + tf.cast(x * 0, "int64")}


rows = ("string", [None])
signatures = {
    "serving_default": signature(lambda x: {"y": x * model.scale}, x=("float32", [None, 3])),
    "pair": signature(
        lambda a, b: {"next": a + 1, "sum": tf.reduce_sum(b, 1)},
        a=("float32", [None]),
        b=("int64", [None, 2]),
    ),
    "text": signature(lambda x: {"size": tf.strings.length(x), "same_bytes": x}, x=rows),
    "classify": signature(classify, inputs=rows),
    "regress": signature(lambda inputs: {"outputs": feature(inputs) * model.scale}, inputs=rows),
    "spin": signature(spin, steps=("int64", [None])),
    "count": signature(lambda by: {"calls": model.calls.assign_add(by + 1)}, by=("int32", [])),
    "lookup": signature(lambda i: {"y": tf.gather([10, 20, 30], i)}, i=("int32", [None])),
    "width": signature(
        lambda x: {"sum": tf.reduce_sum(x, 1), "shape": tf.tile([tf.shape(x)], [len(x), 1])},
        x=("int32", [None, None]),
    ),
    "distinct": signature(lambda x: {"y": tf.unique(x).y}, x=("int32", [None])),
}
signatures |= {dtype: signature(lambda x: {"y": x}, x=(dtype, None)) for dtype in DTYPES}

shutil.rmtree(FOLDER, ignore_errors=True)
tf.saved_model.save(model, FOLDER, signatures)
(FOLDER / "fingerprint.pb").unlink()
(FOLDER / "assets").rmdir()
