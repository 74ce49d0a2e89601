#!/usr/bin/env python3
"""Writes, field by field, the models in this folder whose operators TensorFlow's converter does not
write on request, and records their results in the checkpoint `operator_runs`. Those are LiteRT's
where it has a kernel, and otherwise JAX's or a plain loop's."""

import io
import os
import zipfile
from pathlib import Path

import flatbuffers
import numpy as np
import tensorflow as tf
from ai_edge_litert import schema_py_generated as fb
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from flatbuffers import flexbuffers
from jax import lax

RANDOM = np.random.default_rng(1)
TYPES = {"float32": 0, "float16": 1, "int32": 2, "uint8": 3, "int64": 4, "object": 5, "bool": 6}
TYPES |= {"int16": 7, "int8": 9, "uint64": 12, "uint32": 15}
RELU, TANH = 1, 4


def floats(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def ints(*values):
    return np.array(values, np.int32)


def table(kind, **fields):
    made = getattr(fb, kind + "T")()
    assert set(fields) <= set(vars(made)), (kind, fields)
    vars(made).update(fields)
    return made


class Subgraph:
    def __init__(self, model):
        self.model, self.index = model, len(model.subgraphs)
        self.graph = table("SubGraph", tensors=[], inputs=[], outputs=[], operators=[])
        model.subgraphs.append(self.graph)

    def tensor(self, shape, dtype="float32", scale=None, zero=0, **fields):
        kind = TYPES[np.dtype(dtype).name]
        fields.setdefault("hasRank", True)
        made = table("Tensor", shape=list(shape), type=kind, **fields)
        if scale:
            made.quantization = table("QuantizationParameters", scale=[scale], zeroPoint=[zero])
        self.graph.tensors.append(made)
        return len(self.graph.tensors) - 1

    def buffer(self, data):
        self.model.buffers.append(table("Buffer", data=np.frombuffer(data, np.uint8)))
        return len(self.model.buffers) - 1

    def constant(self, value, shape=None, **fields):
        shape = value.shape if shape is None else shape
        return self.tensor(shape, value.dtype, buffer=self.buffer(value.tobytes()), **fields)

    def state(self, *shape, **fields):
        return self.tensor(shape, isVariable=True, **fields)

    def input(self, shape, dtype="float32", name="x", **fields):
        self.graph.inputs.append(self.tensor(shape, dtype, name=name, **fields))
        return self.graph.inputs[-1]

    def output(self, *tensors):
        for tensor in tensors:
            self.graph.tensors[tensor].name = f"y{len(self.graph.outputs)}"
            self.graph.outputs.append(tensor)

    def op(self, name, inputs, outputs, options=None, version=1, /, **fields):
        """An input is a tensor, an array or None. An output is a tensor or a shape."""
        number = getattr(fb.BuiltinOperator, name, fb.BuiltinOperator.CUSTOM)
        code = table("OperatorCode", builtinCode=number, deprecatedBuiltinCode=min(number, 127))
        code.version = version
        op = table("Operator", opcodeIndex=len(self.model.operatorCodes))
        self.model.operatorCodes.append(code)
        op.inputs = [
            -1 if each is None else each if isinstance(each, int) else self.constant(each)
            for each in inputs
        ]
        op.outputs = [each if isinstance(each, int) else self.tensor(each) for each in outputs]
        if number == fb.BuiltinOperator.CUSTOM:
            code.customCode = name
            op.customOptions = list(flexbuffers.Dumps(fields) if options is None else options)
        elif options and hasattr(fb.BuiltinOptions, options):
            op.builtinOptionsType = getattr(fb.BuiltinOptions, options)
            op.builtinOptions = table(options, **fields)
        elif options:
            op.builtinOptions2Type = getattr(fb.BuiltinOptions2, options)
            op.builtinOptions2 = table(options, **fields)
        self.graph.operators.append(op)
        return op.outputs[0] if len(outputs) == 1 else op.outputs

    def hlo(self, name, inputs, like, /, **fields):
        """Its output has the shape and the type of the array `like`."""
        options = "Stablehlo" + name.title().replace("_", "") + "Options" if fields else None
        output = self.tensor(like.shape, like.dtype)
        return self.op("STABLEHLO_" + name.upper(), inputs, [output], options, **fields)

    def body(self, name, dtype="float32", /, **fields):
        """The index of a new subgraph of scalars, with one operator."""
        body = Subgraph(self.model)
        body.output(body.hlo(name, [body.input(()), body.input(())], np.zeros((), dtype), **fields))
        return body.index

    def function(self, name):
        function = Subgraph(self.model)
        function.output(function.op(name, [function.input((3, 4))], [(3, 4)]))
        return function.index


def sparse_constant(g, dense, block):
    """Its last axis is sparse, in blocks of that many."""
    blocks = dense.reshape(-1, dense.shape[-1] // block, block)
    is_kept = blocks.any(2)
    levels = [table("DimensionMetadata", denseSize=size) for size in dense.shape[:-1]]
    levels.append(
        table(
            "DimensionMetadata",
            format=1,
            arraySegmentsType=1,
            arraySegments=table("Int32Vector", values=[0, *np.cumsum(is_kept.sum(1))]),
            arrayIndicesType=1 if block > 1 else 3,
            arrayIndices=table(
                "Int32Vector" if block > 1 else "Uint8Vector", values=list(is_kept.nonzero()[1])
            ),
        )
    )
    levels += [table("DimensionMetadata", denseSize=block)] * (block > 1)
    sparsity = table(
        "SparsityParameters",
        traversalOrder=list(range(len(levels))),
        blockMap=[dense.ndim - 1] * (block > 1),
        dimMetadata=levels,
    )
    return g.constant(blocks[is_kept], dense.shape, sparsity=sparsity)


def sparse(g):
    x = g.input((1, 2, 3, 8))
    pruned = (floats(4, 1, 2, 8) * (floats(4, 1, 2, 8) > 0)).astype(np.float16)
    halves = g.op("DENSIFY", [sparse_constant(g, pruned, 1)], [g.tensor(pruned.shape, "float16")])
    inputs = [x, g.op("DEQUANTIZE", [halves], [pruned.shape]), floats(4)]
    g.output(g.op("CONV_2D", inputs, [(1, 2, 3, 4)], "Conv2DOptions", strideW=1, strideH=1))
    weights = sparse_constant(g, floats(5, 16) * np.repeat(floats(5, 4) > 0, 4, 1), 4)
    g.output(g.op("FULLY_CONNECTED", [x, weights, floats(5)], [(3, 5)], "FullyConnectedOptions", 8))


def half_table(g):
    x = g.input((5,))
    ids = g.op("CAST", [g.op("MUL", [x, x], [(5,)])], [g.tensor((5,), "int32")])
    table = g.op("DEQUANTIZE", [floats(30, 4).astype(np.float16)], [(30, 4)])
    g.output(rows := g.op("GATHER", [table, ids], [(5, 4)], "GatherOptions"))
    g.output(g.op("FULLY_CONNECTED", [rows, table, floats(30)], [(5, 30)], "FullyConnectedOptions"))


def svdf(g):
    inputs = [g.input((2, 5)), floats(6, 5), floats(6, 4), floats(3), g.state(2, 24)]
    g.output(g.op("SVDF", inputs, [(2, 3)], "SVDFOptions", rank=2, fusedActivationFunction=RELU))


def lstm_basic(g):
    inputs = [g.input((2, 3)), g.state(2, 4), floats(16, 7), floats(16), g.state(2, 4)]
    shapes = [(2, 4), (2, 4), (2, 7), (2, 16)]
    options = {"kernelType": 1, "fusedActivationFunction": TANH}
    g.output(*g.op("LSTM", inputs, shapes, "LSTMOptions", 2, **options)[:2])


def lstm_weights(*recurrent):
    """Of 5 cells over 4 inputs."""
    gates = [[floats(*shape) / 2 for _ in range(4)] for shape in ((5, 4), recurrent, (5,))]
    return [*gates[0], *gates[1], None, None, None, *gates[2], None, None]


def lstm_diagonal(g):
    inputs = [g.input((2, 3, 4)), *lstm_weights(5), g.state(2, 5), g.state(2, 5)]
    options = {"diagonalRecurrentTensors": True, "fusedActivationFunction": TANH}
    kind = "UnidirectionalSequenceLSTMOptions"
    g.output(g.op("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, [(2, 3, 5)], kind, 4, **options))


def auxiliary_inputs(g):
    x = g.input((3, 2, 4))
    other = g.op("SIN", [x], [(3, 2, 4)])
    options = {"timeMajor": True, "fusedActivationFunction": TANH}
    for has_weights in (True, False):
        weights = [floats(5, 4) if has_weights else None for _ in range(8)]
        states = [g.state(2, 5) for _ in range(6)]
        lstm = [x, *lstm_weights(5, 5), *lstm_weights(5, 5), *states[:4], other, *weights]
        cells = [[floats(5, 4), floats(5, 5), floats(5), state] for state in states[4:]]
        rnn = [x, *cells[0], *cells[1], other, *weights[:2]]
        for kind, inputs in (("LSTM", lstm), ("RNN", rnn)):
            name, its = f"BIDIRECTIONAL_SEQUENCE_{kind}", f"BidirectionalSequence{kind}Options"
            g.output(*g.op(name, inputs, [(3, 2, 5)] * 2, its, **options))


def lookups(g):
    x = g.input((5,))
    ids = g.op("CAST", [g.op("MUL", [x, np.float32([3])], [(5,)])], [g.tensor((5,), "int32")])
    outputs = [(5, 2), g.tensor((5,), "uint8")]
    g.output(*g.op("HASHTABLE_LOOKUP", [ids, ints(-2, 0, 1), floats(3, 2)], outputs))
    places = ints(0, 0, 0, 0, 0, 2, 0, 1, 0, 1, 1, 0, 1, 1, 1).reshape(5, 3)
    for combiner in range(3):
        inputs = [ints(1, 3, 0, 2, 1), places, ints(2, 2, 3), x, floats(4, 2, 2)]
        kind = "EmbeddingLookupSparseOptions"
        g.output(g.op("EMBEDDING_LOOKUP_SPARSE", inputs, [(2, 2, 2, 2)], kind, combiner=combiner))
    for kind, weights, size in ((1, [x], 3), (2, [], 12)):
        inputs, output = [floats(3, 4), ids, *weights], g.tensor((size,), "int32")
        g.output(g.op("LSH_PROJECTION", inputs, [output], "LSHProjectionOptions", type=kind))


def skip_grams(g):
    x = g.input((1,), "object")
    for size, skipped, has_shorter in ((2, 0, False), (3, 2, False), (3, 1, True), (5, 0, True)):
        options = {"ngramSize": size, "maxSkipSize": skipped, "includeAllNgrams": has_shorter}
        g.output(g.op("SKIP_GRAM", [x], [g.tensor((1,), "object")], "SkipGramOptions", **options))


def detection(g):
    x = g.input((1, 12, 5))
    scores = g.op("LOGISTIC", [x], [(1, 12, 5)])
    anchors = np.float32(np.hstack([RANDOM.uniform(0, 1, (12, 2)), np.full((12, 2), 0.7)]))
    scales = {"y_scale": 10.0, "x_scale": 8.0, "h_scale": 5.0, "w_scale": 4.0}
    # LiteRT leaves unused places as they were, unless it goes by class.
    for classes, each, most, is_by_class in ((4, 1, 3, False), (5, 2, 2, False), (4, 1, 9, True)):
        outputs = g.op(
            "TFLite_Detection_PostProcess",
            [x, scores, anchors],
            [()] * 4,
            **scales,
            num_classes=classes,
            max_classes_per_detection=each,
            max_detections=most,
            use_regular_nms=is_by_class,
            detections_per_class=2,
            nms_score_threshold=0.5,
            nms_iou_threshold=0.3,
        )
        g.output(*outputs)


def stablehlo(g):
    """Those that LiteRT runs."""
    like = floats(3, 4)
    x, whole = g.input((3, 4)), ints(*range(-5, 7)).reshape(3, 4)
    for name in ("add", "multiply", "maximum", "minimum"):
        g.output(g.hlo(name, [x, floats(3, 4)], like))
    g.output(g.hlo("and", [whole, whole[::-1]], whole))
    g.output(g.hlo("shift_left", [whole, abs(whole)], whole))
    places = ints(2, 0).reshape(2, 1)
    gather = {"offsetDims": [1], "collapsedSliceDims": [0], "startIndexMap": [0]}
    g.output(
        g.hlo("gather", [x, places], like[:2, :3], **gather, indexVectorDim=1, sliceSizes=[1, 3])
    )
    scatter = {"updateWindowDims": [1], "insertedWindowDims": [0], "scatterDimsToOperandDims": [0]}
    scatter |= {"indexVectorDim": 1, "updateComputationSubgraphIndex": g.body("add")}
    g.output(g.hlo("scatter", [x, places, floats(2, 4)], like, **scatter))
    pad = {"edgePaddingLow": [1, -1], "edgePaddingHigh": [0, 2], "interiorPadding": [1, 0]}
    g.output(g.hlo("pad", [x, np.float32(7)], floats(6, 5), **pad))
    window = {"windowDimensions": [2, 2], "windowStrides": [1, 2], "padding": [1, 0, 0, 1]}
    window |= {"baseDilations": [1, 1], "windowDilations": [1, 2]}
    window |= {"bodySubgraphIndex": g.body("maximum")}
    g.output(g.hlo("reduce_window", [x, np.float32([-9])], floats(3, 2), **window))
    sizes = [np.int64(each) for each in ([2, 2], [1, 1], [1, 2])]
    inputs = [x, np.float32([1]), *sizes]
    g.output(g.op("REDUCE_WINDOW", inputs, [(2, 2)], "ReduceWindowOptions", reduceFunction=2))
    g.output(g.op("DILATE", [x, ints(2, 1), np.float32([3])], [(5, 4)]))
    for algorithm, count, dtype in ((0, 3, "uint32"), (1, 3, "uint64"), (2, 2, "uint32")):
        outputs = [g.tensor((count,), "uint64"), g.tensor((2, 3), dtype)]
        name, kind = "STABLEHLO_RNG_BIT_GENERATOR", "StablehloRngBitGeneratorOptions"
        g.output(*g.op(name, [np.uint64([5, 6, 7][:count])], outputs, kind, algorithm=algorithm))
    composite = {"name": "own.sine", "decompositionSubgraphIndex": g.function("SIN")}
    composite |= {"compositeAttributes": list(flexbuffers.Dumps({}))}
    g.output(g.op("STABLEHLO_COMPOSITE", [x], [(3, 4)], "StableHLOCompositeOptions", **composite))


def more_stablehlo(g):
    """Those that LiteRT does not run. Returns what JAX makes of the same."""
    like, x, formulas = floats(3, 4), g.input((3, 4)), []

    def add(name, inputs, formula, /, **fields):
        g.output(g.hlo(name, inputs, np.asarray(formula(like)), **fields))
        formulas.append(formula)
        return g.graph.outputs[-1]

    size, other, whole = add("abs", [x], abs), floats(3, 4), ints(*range(1, 13)).reshape(3, 4)
    unary = {"cosine": lax.cos, "exponential": lax.exp, "floor": lax.floor, "negate": lax.neg}
    for name, f in (unary | {"logistic": lax.logistic, "tanh": lax.tanh, "cbrt": lax.cbrt}).items():
        add(name, [x], f)
    add("log", [size], lambda x: lax.log(abs(x)))
    add("rsqrt", [size], lambda x: lax.rsqrt(abs(x)))
    add("power", [size, other], lambda x: abs(x) ** other)
    for name, f in {"subtract": lax.sub, "divide": lax.div, "remainder": lax.rem}.items():
        add(name, [x, other], lambda x, f=f: f(x, other))
    for name, f in {"divide": lax.div, "remainder": lax.rem, "or": lax.bitwise_or}.items():
        add(name, [whole - 9, whole[::-1]], lambda _, f=f: f(whole - 9, whole[::-1]))
    add("clamp", [np.float32(-1), x, abs(other)], lambda x: np.clip(x, -1, abs(other)))
    less = add("compare", [x, other], lambda x: x < other, comparisonDirection=5)
    add("select", [less, x, size], lambda x: np.where(x < other, x, abs(x)))
    add("convert", [x], np.int32)
    image = add("reshape", [x], lambda x: x.reshape(1, 2, 6))
    add("transpose", [x], np.transpose, permutation=[1, 0])
    add("concatenate", [x, other], lambda x: np.hstack([x, other]), dimension=1)
    bounds = {"startIndices": [1, 0], "limitIndices": [3, 4], "strides": [1, 3]}
    add("slice", [x], lambda x: x[1:, ::3], **bounds)
    starts = [np.int32(2), np.int32(1)]
    add("dynamic_slice", [x, *starts], lambda x: x[1:, 1:3], sliceSizes=[2, 2])
    part = floats(2, 2)
    add(
        "dynamic_update_slice",
        [x, part, *starts],
        lambda x: lax.dynamic_update_slice(x, part, starts),
    )
    add("iota", [], lambda _: lax.broadcasted_iota("int32", (2, 3, 2), 1), iotaDimension=1)
    add(
        "broadcast_in_dim",
        [x],
        lambda x: np.broadcast_to(x.T[:, None], (4, 2, 3)),
        broadcastDimensions=[2, 0],
    )
    axes = {"lhsContractingDimensions": [0], "rhsContractingDimensions": [0]}
    add("dot_general", [x, other], lambda x: x.T @ other, **axes)
    kernel = floats(3, 2, 2)
    add(
        "convolution",
        [image, kernel],
        lambda x: lax.conv_general_dilated(x.reshape(1, 2, 6), kernel[..., ::-1], [2], [(1, 2)]),
        windowStrides=[2],
        padding=[1, 2],
        windowReversal=[True],
        inputFeatureDimension=1,
        kernelInputFeatureDimension=1,
        outputFeatureDimension=1,
        **{f"{of}SpatialDimensions": [2] for of in ("input", "kernel", "output")},
        featureGroupCount=1,
        batchGroupCount=1,
    )
    add(
        "reduce",
        [x, np.float32(0)],
        lambda x: x.sum(0),
        dimensions=[0],
        bodySubgraphIndex=g.body("add"),
    )
    greater = g.body("compare", "bool", comparisonDirection=3, compareType=2)
    add("sort", [x], lambda x: -np.sort(-x), dimension=1, comparatorSubgraphIndex=greater)
    for index, formula in ((0, np.sin), (5, np.tanh)):
        branches = [g.function("SIN"), g.function("TANH")]
        add("case", [ints(index), x], formula, branchSubgraphIndices=branches)
    goes_on, doubles = Subgraph(g.model), Subgraph(g.model)
    inputs = [goes_on.input(()), np.float32(20)]
    goes_on.output(goes_on.hlo("compare", inputs, np.False_, comparisonDirection=5))
    doubles.output(doubles.hlo("add", [doubles.input(())] * 2, np.float32(0)))
    loop = {"condSubgraphIndex": goes_on.index, "bodySubgraphIndex": doubles.index}
    add("while", [np.float32(3)], lambda _: np.float32(24), **loop)
    g.output(g.op("CALL", [np.float32(3)], [()], "CallOptions", subgraph=doubles.index))
    return lambda x: [*(formula(x) for formula in formulas), np.float32(6)]


def mediapipe_layers(g):
    x, same, valid = g.input((1, 4, 6, 2)), 1, 2
    name = "Convolution2DTransposeBias"
    for padding, size, shape in ((same, 4, (1, 8, 12, 3)), (valid, 3, (1, 9, 13, 3))):
        inputs = [x, floats(3, size, size, 2), floats(3)]
        g.output(g.op(name, inputs, [shape], ints(padding, 2, 2).tobytes()))
    window = ints(same, 3, 2, 3, 2, 0, 0, 0, 0, 0).tobytes()
    best, places = g.op("MaxPoolingWithArgmax2D", [x], [(1, 2, 2, 2)] * 2, window)
    negated = g.op("NEG", [best], [(1, 2, 2, 2)])
    window = ints(valid, 3, 2, 3, 2, 0, 0, 0, 0, 0).tobytes()
    g.output(negated, g.op("MaxUnpooling2D", [negated, places], [(1, 4, 6, 2)], window))


def crop_matrix(points):
    """Of the landmarks 0, 2 and 3, with 1 and 4 level but for 0.2 radians."""
    angle = np.arctan2(*(points[4] - points[1])[::-1]) - 0.2
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    level = points[[0, 2, 3]] @ turn
    pixel = np.ptp(level, axis=0) * [1.5, 1.2] / [5, 4]
    matrix = np.eye(4)
    matrix[:2, :2] = turn * pixel
    matrix[:2, 3] = turn @ ((level.min(0) + level.max(0)) / 2 - pixel * [2.5, 2])
    return matrix


def sampled(image, matrix, half):
    out = np.zeros((1, 4, 5, 2))
    for row, column in np.ndindex(4, 5):
        x, y = (matrix @ [column + half, row + half, 0, 1])[:2] - half
        if 0 <= x <= 3 and 0 <= y <= 2:
            weights = [np.maximum(1 - abs(np.arange(n) - at), 0) for n, at in ((3, y), (4, x))]
            out[0, row, column] = np.einsum("y,x,yxc->c", *weights, image[0])
    return out


def mediapipe_transforms(g):
    x, image, points = g.input((1, 5, 3)), floats(1, 3, 4, 2), floats(1, 6, 2)
    moved = g.op("ADD", [x, np.float32([1.5])], [(1, 5, 3)])
    size = {"output_width": 5, "output_height": 4}
    crop = {"left_rotation_idx": 1, "right_rotation_idx": 4, "target_rotation_radians": 0.2}
    crop |= {"subset_idxs": [0, 2, 3], "scale_x": 1.5, "scale_y": 1.2}
    matrix = g.op("Landmarks2TransformMatrix", [moved], [(1, 4, 4)], None, 2, **crop, **size)
    row = points.reshape(1, 1, 1, 12)
    g.output(
        matrix,
        g.op("TransformTensorBilinear", [image, matrix], [(1, 4, 5, 2)], None, 2, **size),
        g.op("TransformTensor", [image, matrix], [(1, 4, 5, 2)], **size),
        g.op("TransformLandmarks", [x, matrix], [(1, 5, 3)], b"", 2),
        g.op("TransformLandmarks", [row, matrix], [row.shape], dimensions=2, scale=3.0),
    )

    def results(x):
        m = crop_matrix(x[0, :, :2] + 1.5)
        marks = np.dstack([x[..., :2] @ m[:2, :2].T + m[:2, 3], x[..., 2:]])
        scaled = (points @ m[:2, :2].T + 3 * m[:2, 3]).reshape(row.shape)
        return map(
            np.float32, (m[None], sampled(image, m, 0.5), sampled(image, m, 0), marks, scaled)
        )

    return results


def any_shapes(g):
    """x has no known rank, and its rows are the weights, whose depth is so unknown too."""
    x = g.input((), hasRank=False)
    rows = g.tensor((2, 1), shapeSignature=[2, -1])
    inputs = [x, g.op("RESHAPE", [x, ints(2, -1)], [rows]), None]
    output = g.tensor((), hasRank=False)
    g.output(g.op("FULLY_CONNECTED", inputs, [output], "FullyConnectedOptions", keepNumDims=True))


def one_size(g):
    inputs = [g.input((1, 4, 4, 2)), floats(1, 3, 3, 2), floats(2)]
    options = {"strideW": 2, "strideH": 1, "depthMultiplier": 1}
    g.output(g.op("DEPTHWISE_CONV_2D", inputs, [(1, 4, 2, 2)], "DepthwiseConv2DOptions", **options))


def flat(builder, *fields):
    """A table of the metadata. A field is None, a byte, a string, a list or a table's tuple."""

    def offset(value):
        if isinstance(value, str):
            return builder.CreateString(value)
        if isinstance(value, tuple):
            return flat(builder, *value)
        if isinstance(value[0], float):
            return builder.CreateNumpyVector(np.float32(value))
        items = [offset(item) for item in value]
        builder.StartVector(4, len(items), 4)
        for item in reversed(items):
            builder.PrependUOffsetTRelative(item)
        return builder.EndVector()

    offsets = {i: offset(f) for i, f in enumerate(fields) if isinstance(f, str | tuple | list)}
    builder.StartObject(len(fields))
    for slot, field in enumerate(fields):
        if slot in offsets:
            builder.PrependUOffsetTRelativeSlot(slot, offsets[slot], 0)
        elif field is not None:
            builder.PrependUint8Slot(slot, field, 0)
    return builder.EndObject()


def with_metadata(g):
    """The mean of each colour, and which is the greatest."""
    means = g.op("MEAN", [g.input((1, 2, 2, 3)), ints(1, 2)], [(1, 3)])
    best = g.tensor((1,), "int32")
    g.output(means, g.op("ARG_MAX", [means, ints(1)], [best], "ArgMaxOptions", outputType=2))
    image = (*[None] * 4, [(1, ([100.0], [50.0, 100.0, 200.0]))])
    outputs = [(*[None] * 6, [(name, None, kind)]) for name, kind in (("a.txt", 2), ("b.txt", 3))]
    builder = flatbuffers.Builder()
    builder.Finish(flat(builder, None, None, None, [(None, None, [image], outputs)]), b"M001")
    buffer = g.buffer(bytes(builder.Output()))
    g.model.metadata = [table("Metadata", name="TFLITE_METADATA", buffer=buffer)]


def write(build):
    model = table("Model", version=3, operatorCodes=[], subgraphs=[], buffers=[table("Buffer")])
    reference = build(Subgraph(model))
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    file = io.BytesIO(builder.Output())
    if model.metadata:
        with zipfile.ZipFile(file, "a") as archive:
            archive.writestr(zipfile.ZipInfo("a.txt"), "red\r\ngreen\r\nblue\r\n")
            archive.writestr(zipfile.ZipInfo("b.txt"), "warm\nfresh\ncold")
    Path(f"{build.__name__}.tflite").write_bytes(file.getvalue())
    return model.subgraphs[0].tensors[0].shape, reference


def interpreted(name, x, calls):
    # Only XNNPACK has MediaPipe's layers, and it alone refuses to be resized.
    kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    kernels = OpResolverType.AUTO if name == "mediapipe_layers" else kernels
    interpreter = Interpreter(f"{name}.tflite", experimental_op_resolver_type=kernels)
    interpreter.resize_tensor_input(0, x.shape)
    interpreter.allocate_tensors()
    for _ in range(calls):
        interpreter.set_tensor(0, x)
        interpreter.invoke()
    return [interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details()]


def records():
    stateful = (svdf, lstm_basic, lstm_diagonal, auxiliary_inputs)
    others = (sparse, lookups, skip_grams, detection, stablehlo, more_stablehlo, mediapipe_layers)
    given = {
        skip_grams: [np.array([text], object) for text in (b"a bb  c\td ee f", b"one two three")],
        any_shapes: [floats(2, 3), floats(1, 2, 5)],
        one_size: [floats(1, 4, 4, 2), floats(3, 5, 7, 2)],
    }
    for build in (*stateful, *others, mediapipe_transforms, any_shapes, one_size, half_table):
        name, (shape, reference) = build.__name__, write(build)
        for run, x in enumerate(given.get(build) or [floats(*shape), floats(*shape)]):
            yield f"{name}/{run}/x", x
            for i, y in enumerate(reference(x) if reference else interpreted(name, x, 1)):
                yield f"{name}/{run}/y/y{i}", np.asarray(y)
        for i, y in enumerate(interpreted(name, x, 2) if build in stateful else []):
            yield f"{name}/again/y/y{i}", y


if __name__ == "__main__":
    os.chdir(Path(__file__).parent)
    write(with_metadata)
    runs = dict(records())
    tf.raw_ops.SaveV2(
        prefix="operator_runs",
        tensor_names=list(runs),
        shape_and_slices=[""] * len(runs),
        tensors=list(runs.values()),
    )
