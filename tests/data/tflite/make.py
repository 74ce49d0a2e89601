#!/usr/bin/env python3
"""Writes the models in this folder with TensorFlow and tf-keras, and records in the checkpoint
`runs` what TensorFlow's own interpreter makes of them, for tests/api/tflite_test.cc."""

import os
from pathlib import Path

import flatbuffers
import numpy as np
import tensorflow as tf
import tf_keras as keras
from tensorflow.lite.python import schema_py_generated as fb

RANDOM = np.random.default_rng(0)
FLEX = [tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS]


def floats(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def convert(function, spec, owner=None, **settings):
    concrete = tf.function(function).get_concrete_function(spec)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([concrete], owner or tf.Module())
    vars(converter).update(settings)
    return converter.convert()


def named(*outputs):
    return {f"y{i:02}": output for i, output in enumerate(outputs)}


def arithmetic(x):
    positive, whole = tf.abs(x) + 0.5, tf.cast(x * 5, tf.int32)
    return named(
        tf.math.ceil(x) + tf.floor(x) * tf.round(x) - tf.sign(x),
        tf.sin(x) / (2 + tf.cos(x)),
        tf.atan2(x, positive),
        positive**x,
        tf.math.log(positive) + tf.math.rsqrt(positive),
        tf.nn.elu(x),
        tf.nn.leaky_relu(x, 0.3),
        tf.nn.gelu(x, True),
        x * tf.nn.relu6(x + 3) * (1 / 6),
        tf.clip_by_value(x, -1, 1),
        tf.nn.log_softmax(x),
        whole // 3,
        whole % 3,
        tf.bitwise.bitwise_xor(whole, 5),
        tf.argmax(x, 1),
        tf.argmin(x, 2, tf.int32),
        tf.reduce_prod(x, 1),
        tf.reduce_max(x, [0, 2], True),
        tf.reduce_any((x > 1) | (x <= -1), 0),
        tf.cumsum(x, 1, True, True),
        tf.math.l2_normalize(x, -1),
        tf.add_n([x, positive, x * x]),
        tf.math.unsorted_segment_max(x, [1, 0], 2),
        tf.raw_ops.Bucketize(input=x, boundaries=[0, 1]),
        tf.abs(tf.signal.rfft2d(x[:, :2])),
        tf.matmul(x, x, adjoint_b=True),
    )


def arrays(x):
    image = tf.reshape(x, [1, 2, 4, 3])
    return named(
        x[1, ::-1, 1:3],
        tf.tile(x, [1, 2, 1]),
        tf.reverse(x, [1]),
        *tf.split(x, [1, 3], 2),
        *tf.unstack(x),
        tf.stack([x, -x], 2),
        tf.gather(x, [[2], [0]], axis=1, batch_dims=1),
        tf.gather_nd(x, [[1, 2]]),
        tf.pad(x, [[0, 1], [1, 0], [0, 0]], constant_values=2),
        tf.pad(x, [[0, 1], [1, 0], [2, 2]], "SYMMETRIC"),
        tf.where(x > 0),
        tf.where(x > 0, x, 0),
        *tf.math.top_k(x, 2),
        tf.one_hot(tf.argmax(x, 1), 3, axis=1),
        tf.nn.space_to_depth(image, 2),
        tf.space_to_batch(image, [2, 2], [[0, 0], [1, 1]]),
        tf.linalg.diag(x[0]),
        tf.reverse_sequence(x, [2, 3], 1, 0),
        tf.scatter_nd([[2], [0]], x, [3, 3, 4]),
        *tf.unique(tf.cast(x[0, 0], tf.int32)),
        tf.range(tf.argmax(x[0, 0]) + 1),
        tf.broadcast_to(x[:, :1], [2, 5, 4]),
        tf.image.non_max_suppression(x[0], x[1, :, 0], 2),
    )


def layers(x):
    make = keras.layers
    return named(
        make.Conv2D(4, (3, 2), (2, 1), "same", activation="relu", bias_initializer="ones")(x),
        make.Conv2D(4, 2, dilation_rate=(2, 1), groups=2)(x),
        make.DepthwiseConv2D(3, depth_multiplier=2, activation=tf.nn.relu6)(x),
        make.Conv2DTranspose(3, 3, (2, 1), "same", bias_initializer="ones")(x),
        make.Conv3D(2, 2, (1, 2, 1))(x[..., None]),
        make.Conv3DTranspose(2, 2, (1, 2, 1))(x[..., None]),
        make.Dense(3, "tanh", bias_initializer="ones")(x),
        make.PReLU("normal", shared_axes=[1, 2])(x),
        make.MaxPool2D((3, 2), padding="same")(x),
        make.AvgPool2D((2, 3), (1, 2), "same")(x),
        tf.nn.lrn(x, 1, 2, 0.5, 0.7),
        tf.image.resize(x, [4, 7]),
        tf.image.resize(x, [9, 3], "nearest"),
    )


def from_keras(body, shape, batch=None, **settings):
    x = keras.Input(shape, batch, name="x")
    converter = tf.lite.TFLiteConverter.from_keras_model(keras.Model(x, body(x)))
    vars(converter).update(settings)
    return converter.convert()


def classifier(x):
    make = keras.layers
    x = make.Conv2D(8, 3, padding="same", activation="relu", bias_initializer="normal")(x)
    x = make.Concatenate()([x + make.DepthwiseConv2D(3, padding="same")(x), x])
    return make.Dense(10, "softmax")(make.Flatten()(make.AvgPool2D()(x)))


def wide_layers(x):
    """Large enough for the integer kernels."""
    x = keras.layers.Conv2D(33, 2, padding="same", activation="relu", bias_initializer="normal")(x)
    return keras.layers.Dense(40)(keras.layers.Flatten()(x))


def stateful():
    module = tf.Module()
    module.total = tf.Variable([1.0, 2.0])
    module.table = tf.lookup.StaticHashTable(
        tf.lookup.KeyValueTensorInitializer(tf.constant([1, 2], tf.int64), ["one", "two"]), "?"
    )

    @tf.function(input_signature=[tf.TensorSpec([2])])
    def run(x):
        module.total.assign_add(x)
        y = tf.while_loop(lambda y: tf.reduce_sum(y) < 50, lambda y: [y * 2], [tf.abs(x) + 1])[0]
        z = tf.cond(x[0] > 0, lambda: tf.math.erf(y / 50), lambda: -y)
        return named(module.total + 0, y, z, module.table.lookup(tf.argmax(x) + 1))

    module.run = run
    tf.saved_model.save(module, "saved", run)
    converter = tf.lite.TFLiteConverter.from_saved_model("saved")
    converter.target_spec.supported_ops = FLEX
    model = converter.convert()
    tf.io.gfile.rmtree("saved")
    return model


def one_operator(name, options, shape, inputs, outputs=1, **fields):
    """No converter writes these. An input is a constant, None, or the shape of a state."""
    graph, buffers = fb.SubGraphT(), [fb.BufferT()]
    graph.tensors = []

    def add(name, value):
        if value is None:
            return -1
        tensor = fb.TensorT()
        tensor.name, tensor.isVariable = name, isinstance(value, list)
        tensor.shape = value.shape if isinstance(value, np.ndarray) else value
        if isinstance(value, np.ndarray):
            tensor.buffer = len(buffers)
            buffers.append(fb.BufferT())
            buffers[-1].data = np.frombuffer(value.tobytes(), np.uint8)
            if value.dtype == np.uint8:
                tensor.type, tensor.quantization = fb.TensorType.UINT8, fb.QuantizationParametersT()
                tensor.quantization.scale, tensor.quantization.zeroPoint = [1 / 256], [0]
        graph.tensors.append(tensor)
        return len(graph.tensors) - 1

    op, code, model = fb.OperatorT(), fb.OperatorCodeT(), fb.ModelT()
    op.inputs = [add("x", shape), *(add("w", value) for value in inputs)]
    op.outputs = [add(f"y{i}", (1,)) for i in range(outputs)]
    op.builtinOptionsType, op.builtinOptions = (
        getattr(fb.BuiltinOptions, options),
        getattr(fb, options + "T")(),
    )
    vars(op.builtinOptions).update(fields, fusedActivationFunction=fb.ActivationFunctionType.TANH)
    graph.inputs, graph.outputs, graph.operators = [0], op.outputs, [op]
    for index in op.outputs:
        graph.tensors[index].shape = None
    code.builtinCode = code.deprecatedBuiltinCode = getattr(fb.BuiltinOperator, name)
    model.version, model.operatorCodes, model.subgraphs, model.buffers = 3, [code], [graph], buffers
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def lstm_weights(out, coupled=False):
    """Of 5 cells over 4 inputs, with peepholes, and a projection unless `out` is 5."""

    def gates(count, *shape):
        return [None if coupled and i == 0 else floats(*shape) / 2 for i in range(count)]

    projection = [None, None] if out == 5 else [floats(out, 5), floats(out)]
    return gates(4, 5, 4) + gates(4, 5, out) + gates(3, 5) + gates(4, 5) + projection


def models():
    small, image, rnn = (
        tf.TensorSpec([2, 3, 4]),
        (6, 5, 2),
        lambda: [floats(5, 4), floats(5, 5), floats(5), [2, 5]],
    )
    shrink = {"optimizations": [tf.lite.Optimize.DEFAULT]}
    samples = {"representative_dataset": lambda: ([floats(1, *image)] for _ in range(20))}
    yield "arithmetic", convert(arithmetic, small)
    yield "arrays", convert(arrays, small)
    yield "layers", from_keras(lambda x: list(layers(x).values()), image, 2)
    yield (
        "float16",
        from_keras(
            classifier,
            image,
            **shrink,
            target_spec=tf.lite.TargetSpec(supported_types=[tf.float16]),
        ),
    )
    yield "dynamic_range", from_keras(classifier, image, **shrink)
    yield (
        "int8",
        from_keras(
            classifier,
            image,
            **shrink,
            **samples,
            inference_input_type=tf.int8,
            inference_output_type=tf.uint8,
        ),
    )
    yield "stateful", stateful()
    recurrent = keras.layers.Bidirectional(keras.layers.LSTM(5, return_sequences=True))
    yield "keras_recurrent", from_keras(lambda x: keras.layers.GRU(3)(recurrent(x)), (3, 4), 2)
    norms = [floats(5) for _ in range(4)]
    yield (
        "lstm_step",
        one_operator(
            "LSTM", "LSTMOptions", (2, 4), [*lstm_weights(3), [2, 3], [2, 5], *norms], projClip=0.8
        ),
    )
    yield (
        "lstm",
        one_operator(
            "UNIDIRECTIONAL_SEQUENCE_LSTM",
            "UnidirectionalSequenceLSTMOptions",
            (3, 2, 4),
            [*lstm_weights(3, True), [2, 3], [2, 5]],
            timeMajor=True,
            cellClip=0.5,
        ),
    )
    yield (
        "lstm_both_ways",
        one_operator(
            "BIDIRECTIONAL_SEQUENCE_LSTM",
            "BidirectionalSequenceLSTMOptions",
            (3, 2, 4),
            [*lstm_weights(5), *lstm_weights(5), *[[2, 5]] * 4, *[None] * 9],
            timeMajor=True,
            mergeOutputs=True,
        ),
    )
    yield "rnn", one_operator("UNIDIRECTIONAL_SEQUENCE_RNN", "SequenceRNNOptions", (2, 3, 4), rnn())
    yield (
        "rnn_both_ways",
        one_operator(
            "BIDIRECTIONAL_SEQUENCE_RNN",
            "BidirectionalSequenceRNNOptions",
            (3, 2, 4),
            [*rnn(), *rnn(), None, None, None],
            2,
            timeMajor=True,
        ),
    )
    # Before the format had INT8, converters kept int8 weights as UINT8.
    bits = RANDOM.integers(-127, 128, (3, 16)).astype(np.int8).view(np.uint8)
    yield (
        "old_hybrid",
        one_operator("FULLY_CONNECTED", "FullyConnectedOptions", (2, 16), [bits, floats(3)]),
    )
    dilated = keras.layers.DepthwiseConv2D(2, dilation_rate=2, padding="same", depth_multiplier=2)
    yield "dilated", from_keras(dilated, image, 2)
    whole = {"inference_input_type": tf.int8, "inference_output_type": tf.int8}
    pixels = {
        "representative_dataset": lambda: [[np.eye(90, dtype=np.float32)[0].reshape(1, 6, 5, 3)]]
    }
    yield (
        "int8_pixels",
        from_keras(keras.layers.MaxPool2D(1), (6, 5, 3), **shrink, **pixels, **whole),
    )
    wide = (4, 4, 96)
    yield "wide_dynamic", from_keras(wide_layers, wide, **shrink)
    yield (
        "wide_int8",
        from_keras(
            wide_layers,
            wide,
            **shrink,
            representative_dataset=lambda: ([floats(1, *wide)] for _ in range(20)),
        ),
    )


def record(model):
    """Two runs, one after the other. Then, for a model with state, the second input again."""
    interpreter = tf.lite.Interpreter(model_content=model)
    interpreter.allocate_tensors()
    (details,) = interpreter.get_input_details()
    for run, sign in enumerate((1, -1)):
        interpreter.reset_all_variables()
        x = floats(*details["shape"])
        x.flat[0] = sign * abs(x.flat[0])
        x = (x * 30 if details["dtype"] == np.int8 else x).astype(details["dtype"])
        yield f"{run}/x", x
        if interpreter.get_signature_list():
            outputs = interpreter.get_signature_runner()(x=x)
        else:
            interpreter.set_tensor(details["index"], x)
            interpreter.invoke()
            outputs = {
                each["name"]: interpreter.get_tensor(each["index"])
                for each in interpreter.get_output_details()
            }
        for name, value in outputs.items():
            yield f"{run}/y/{name}", value
    if not interpreter.get_signature_list():
        interpreter.invoke()
        for each in interpreter.get_output_details():
            yield f"again/y/{each['name']}", interpreter.get_tensor(each["index"])


if __name__ == "__main__":
    os.chdir(Path(__file__).parent)
    keras.utils.set_random_seed(0)
    runs = {}
    for name, model in models():
        Path(f"{name}.tflite").write_bytes(model)
        runs |= {f"{name}/{key}": value for key, value in record(model)}
    tf.raw_ops.SaveV2(
        prefix="runs",
        tensor_names=list(runs),
        shape_and_slices=[""] * len(runs),
        tensors=list(runs.values()),
    )
