"""Exports models with small random weights, and compares: architectures.py GROUP [PATTERN...]

It needs TensorFlow, in any version, and build/python. The groups are `layers` and `applications`,
which need Keras 3, `hub`, which needs KerasHub, and `transformers`, which needs that and tf-keras.
With --ops it only traces each model and names the ops that are missing, which is much quicker.
"""

import argparse
import fnmatch
import inspect
import sys
import tempfile
from functools import partial

import anabranch
import keras
import numpy as np
import tensorflow as tf

RANDOM = np.random.default_rng(0)
TOLERANCE = 1e-4


def floats(*shape):
    return RANDOM.standard_normal(shape).astype(np.float32)


def layers():
    kind = keras.layers

    def chain(shape, make):
        return keras.Sequential([keras.Input(shape), *make()]), floats(2, *shape)

    def attention():
        x = keras.Input((6, 8))
        y = kind.MultiHeadAttention(2, 4)(x, x, use_causal_mask=True)
        y = kind.GroupQueryAttention(4, 4, 2)(kind.RMSNormalization()(y), x)
        y = kind.Dense(8, "gelu")(kind.LayerNormalization()(y + x))
        return keras.Model(x, y), floats(2, 6, 8)

    def images():
        return [
            kind.Resizing(12, 12),
            kind.SeparableConv2D(8, 3, activation="hard_silu"),
            kind.BatchNormalization(),
            kind.Conv2DTranspose(4, 3, 2),
            kind.GroupNormalization(2),
            kind.UpSampling2D(interpolation="bilinear"),
            kind.GlobalAveragePooling2D(),
        ]

    def sequences():
        return [
            kind.Conv1D(4, 3, padding="causal"),
            kind.Bidirectional(kind.LSTM(4, return_sequences=True)),
            kind.GRU(3),
        ]

    return {
        "attention": attention,
        "images": partial(chain, (9, 9, 3), images),
        "sequences": partial(chain, (7, 3), sequences),
    }


def applications():
    def make(name):
        model = getattr(keras.applications, name)(
            weights=None, include_top=False, input_shape=(96, 96, 3)
        )
        return model, floats(1, 96, 96, 3)

    names = (
        "ConvNeXtTiny DenseNet121 EfficientNetB0 EfficientNetV2B0 InceptionV3 MobileNet "
        "MobileNetV3Small NASNetMobile ResNet50V2 VGG16 Xception"
    )
    return {name: partial(make, name) for name in names.split()}


def small(name):
    """A small value for a size that an architecture's constructor asks for, or None."""
    for part, value in (
        ("vocab", 64),
        ("key_value_heads", 2),
        ("heads", 2),
        ("layers", 1),
        ("experts", 2),
        ("head_dim", 8),
        ("groups", 1),
        ("dim", 16),
        ("hidden_size", 16),
        ("intermediate_size", 16),
        ("d_model", 16),
        ("n_embd", 16),
        ("n_layer", 1),
        ("n_head", 2),
    ):
        if part in name:
            return value
    return None


def hub():
    import keras_hub

    def make(backbone):
        parameters = inspect.signature(backbone).parameters.values()
        needed = [p.name for p in parameters if p.default is p.empty and p.name != "kwargs"]
        model = backbone(**{name: small(name) or 2 for name in needed})
        inputs = tf.nest.map_structure(
            lambda x: np.ones([size or 4 for size in x.shape], x.dtype), model.input
        )
        return model, inputs

    names = [name for name in dir(keras_hub.models) if name.endswith("Backbone")]
    return {name: partial(make, getattr(keras_hub.models, name)) for name in names}


def transformers():
    import transformers
    from transformers.models.auto.modeling_tf_auto import TF_MODEL_MAPPING_NAMES

    def make(name):
        config = transformers.AutoConfig.for_model(name)
        for part in (config, *(v for v in vars(config).values() if hasattr(v, "to_dict"))):
            for key, value in vars(part).items():
                if type(value) is int and value > 1 and "vocab" not in key:
                    setattr(part, key, small(key) or value)
        model = transformers.TFAutoModel.from_config(config)
        return model, tf.nest.map_structure(np.asarray, model.dummy_inputs)

    return {name: partial(make, name) for name in TF_MODEL_MAPPING_NAMES}


def traced(model, inputs):
    specs = tf.nest.map_structure(lambda x: tf.TensorSpec((None, *x.shape[1:]), x.dtype), inputs)

    @tf.function(input_signature=tf.nest.flatten(specs), autograph=True)
    def function(*flat):
        outputs = tf.nest.flatten(model(tf.nest.pack_sequence_as(inputs, flat), training=False))
        return {f"y{i}": y for i, y in enumerate(outputs) if tf.is_tensor(y)}

    return function.get_concrete_function()


def missing_ops(function):
    graph = function.graph.as_graph_def()
    nodes = [*graph.node, *(node for f in graph.library.function for node in f.node_def)]
    defined = {f.signature.name for f in graph.library.function}
    return sorted(op for op in {n.op for n in nodes} - defined if not hasattr(anabranch.ops, op))


def difference(model, function, inputs):
    """The greatest, as a share of what the tolerance allows."""
    values = tf.nest.flatten(inputs)
    with tempfile.TemporaryDirectory() as folder:
        if isinstance(model, keras.Model):
            archive = keras.export.ExportArchive()
            archive.track(model)
            call = tf.function(lambda *flat: function(*flat))
            archive.add_endpoint("serve", call, function.structured_input_signature[0])
            archive.write_out(folder, verbose=False)
        else:
            tf.saved_model.save(model, folder, function)
        signature = anabranch.load(folder).signatures["serving_default"]
        got = signature(*values)
    worst = 0.0
    for name, want in function(*map(tf.constant, values)).items():
        want = np.asarray(want, float)
        allowed = TOLERANCE * (np.abs(want) + np.sqrt(np.mean(want**2))) + 1e-30
        worst = np.max(np.abs(got[name] - want) / allowed, initial=worst)
    return worst


def main():
    groups = {each.__name__: each for each in (layers, applications, hub, transformers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("group", choices=groups)
    parser.add_argument("patterns", nargs="*", default=["*"])
    parser.add_argument("--ops", action="store_true")
    arguments = parser.parse_args()
    passed = failed = 0
    for name, make in groups[arguments.group]().items():
        if not any(fnmatch.fnmatch(name, pattern) for pattern in arguments.patterns):
            continue
        try:
            model, inputs = make()
            function = traced(model, inputs)
        except Exception as error:  # Not every constructor takes the sizes that are guessed.
            print(f"skip {name}: {type(error).__name__}", flush=True)
            continue
        problem = ", ".join(missing_ops(function))
        if not problem and not arguments.ops:
            try:
                worst = difference(model, function, inputs)
                problem = "" if worst <= 1 else f"{worst:.3g} times the tolerance"
            except anabranch.Error as error:
                problem = str(error)
        print(f"FAIL {name}: {problem}" if problem else f"ok   {name}", flush=True)
        passed, failed = passed + (not problem), failed + bool(problem)
    print(f"{passed} passed, {failed} failed")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
