"""Each op that has a rule gives on the device what its kernel gives on the host."""

import anabranch as ab
import numpy as np
import pytest

RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.uniform(-3, 8, shape).astype(np.float32)


def ints(*values):
    return np.array(values, np.int32)


def case(op, *inputs, **attrs):
    return pytest.param(op, inputs, attrs, id=op)


X, Y, ROW = floats(3, 4), floats(3, 4), floats(4)
IMAGE, VOLUME = floats(2, 7, 6, 4), floats(1, 4, 5, 3, 2)
WHOLE, DIVISORS = ints(7, -7, 7, -7, 6, 0), ints(2, 2, -2, -2, -3, 5)
ODD = np.float32([0, -0.5, 2.5, np.inf, np.nan])
ZERO, ONE = np.int32(0), np.int32(1)

UNARY = """Abs Neg Sign Exp Expm1 Tanh Sigmoid Sin Cos Floor Ceil Round Rint Erf Erfc Square Inv
    Reciprocal Relu Relu6 LeakyRelu Elu Selu Softsign Softplus Softmax LogSoftmax ZerosLike OnesLike
    BiasAddGrad"""
BINARY = """Add AddV2 Sub Mul RealDiv Div Maximum Minimum Atan2 SquaredDifference FloorDiv
    FloorMod Mod DivNoNan MulNoNan Equal NotEqual Less LessEqual Greater GreaterEqual BiasAdd"""
GRADIENTS = "ReluGrad Relu6Grad LeakyReluGrad EluGrad SigmoidGrad TanhGrad SqrtGrad RsqrtGrad"
ARITHMETIC = [
    *(case(op, X) for op in UNARY.split()),
    *(case(op, abs(X)) for op in ("Log", "Log1p", "Sqrt", "Rsqrt")),
    *(case(op, ODD) for op in ("IsNan", "IsInf", "IsFinite")),
    *(case(op, X, ROW) for op in BINARY.split()),
    *(case(op, X, Y) for op in GRADIENTS.split()),
    *(case(op, WHOLE, DIVISORS) for op in ("FloorDiv", "FloorMod", "Mod", "Div", "BitwiseXor")),
    *(case(op, X > 2, Y > 2) for op in ("LogicalAnd", "LogicalOr")),
    *(case(op, IMAGE[:, :2], ints(1, -1)) for op in ("Sum", "Mean", "Max", "Min", "Prod")),
    *(case(op, X > 0, ONE, keep_dims=True) for op in ("All", "Any")),
    *(case(op, np.round(X / 4), ONE) for op in ("ArgMax", "ArgMin")),
    *(case("Cumsum", X, ONE, exclusive=a, reverse=b) for a in (False, True) for b in (False, True)),
    case("Max", -abs(WHOLE) - 1, ZERO),
    case("Cumprod", X, ZERO),
    case("Pow", abs(X), Y),
    case("DivNoNan", ODD, np.float32(0)),
    case("Mul", X.astype(np.float16), Y.astype(np.float16)),
    case("ClipByValue", X, np.float32(0), np.float32(2)),
    case("AddN", [X, Y, X]),
    case("Select", X[:, 0] > 2, X, Y),
    case("SelectV2", ROW > 2, X, np.float32(1)),
    case("Cast", X, DstT=np.int64),
    case("SoftmaxCrossEntropyWithLogits", X, abs(Y)),
    case("SparseSoftmaxCrossEntropyWithLogits", X, ints(3, 0, 1)),
    case("RFFT", X, ints(3)),
    case("IRFFT", X + 1j * Y, ints(5)),
    *(case(op, X + 1j * Y) for op in ("Real", "Imag", "Angle", "ComplexAbs")),
]

ARRAYS = [
    case("Transpose", IMAGE, ints(2, 0, 3, 1)),
    case("ReverseV2", IMAGE, ints(-1, 1)),
    case("ConcatV2", [X, Y[:, :1]], np.int32(-1)),
    case("Pack", [X, Y], axis=1),
    case("Unpack", X, num=4, axis=1),
    case("Split", ONE, X, num_split=2),
    case("SplitV", X, np.int64([1, -1]), ONE, num_split=2),
    case("Slice", X, ints(1, 1), ints(2, -1)),
    case("StridedSlice", IMAGE, ints(1, 6, 0), ints(2, 0, 5), ints(1, -2, 3), shrink_axis_mask=1),
    case("PadV2", X, ints([1, 0], [2, 3]), np.float32(9)),
    *(case("MirrorPad", X, ints([2, 0], [1, 3]), mode=mode) for mode in ("REFLECT", "SYMMETRIC")),
    case("Tile", X, ints(2, 3)),
    case("BroadcastTo", ROW, ints(2, 4)),
    case("Fill", ints(2, 3), np.float32(4)),
    case("GatherV2", IMAGE, ints([0, 5], [2, 2]), np.int32(2)),
    case("OneHot", ints(0, 2, -1), np.int32(3), np.float32(5), np.float32(1), axis=0),
    case("SpaceToBatchND", IMAGE, ints(3, 2), ints([1, 1], [0, 2])),
    case("BatchToSpaceND", floats(12, 2, 3, 2), ints(3, 2), ints([1, 1], [0, 2])),
    case("SpaceToDepth", IMAGE[:, 1:], block_size=2),
    case("DepthToSpace", floats(1, 2, 3, 8), block_size=2),
    case("XlaDynamicSlice", X, ints(5, 1), ints(2, 2)),
    case("XlaDynamicUpdateSlice", X, Y[:1, :2], ints(1, 9)),
    case("XlaPad", X, np.float32(9), ints(1, -1), ints(0, 2), ints(1, 0)),
    case("ResizeBilinear", IMAGE, ints(9, 4), half_pixel_centers=True),
    case("ResizeNearestNeighbor", IMAGE, ints(3, 12)),
    case("MatMul", X, Y, transpose_a=True),
    case("BatchMatMulV2", floats(2, 1, 3, 4), floats(5, 2, 4), adj_y=True),
    case("Einsum", [IMAGE, floats(4, 2, 5)], equation="bhwc,cbk->kbh"),
]


def convolutions(op, image, taps, **attrs):
    dy = floats(*getattr(ab.ops, op)(image, taps, **attrs).shape)
    version = "V2" if op == "Conv3D" else ""
    yield case(op, image, taps, **attrs)
    yield case(f"{op}BackpropInput{version}", ints(*image.shape), taps, dy, **attrs)
    yield case(f"{op}BackpropFilter{version}", image, ints(*taps.shape), dy, **attrs)


def pools(padding):
    attrs = {"ksize": [1, 3, 2, 1], "strides": [1, 3, 1, 1], "padding": padding}
    y = ab.ops.MaxPool(IMAGE, **attrs).numpy()
    yield from (case(op, IMAGE, **attrs) for op in ("MaxPool", "AvgPool"))
    yield case("MaxPoolGrad", IMAGE, y, floats(*y.shape), **attrs)
    yield case("AvgPoolGrad", ints(*IMAGE.shape), floats(*y.shape), **attrs)
    yield case("AvgPool3D", VOLUME, ksize=[1, 2, 3, 2, 1], strides=[1, 2, 2, 2, 1], padding=padding)


STRIDED = {"strides": [1, 3, 3, 1]}
WINDOWS = [
    *convolutions("Conv2D", IMAGE, floats(3, 2, 4, 5), **STRIDED, padding="VALID"),
    *convolutions("Conv2D", IMAGE, floats(2, 3, 2, 6), **STRIDED, padding="SAME"),
    *convolutions(
        "Conv2D", IMAGE, floats(2, 3, 4, 2), strides=[1] * 4, dilations=[1, 3, 2, 1], padding="SAME"
    ),
    *convolutions(
        "Conv2D",
        IMAGE,
        floats(2, 2, 7, 3),
        strides=[1, 1, 2, 1],
        padding="SAME",
        data_format="NCHW",
    ),
    *convolutions("DepthwiseConv2dNative", IMAGE, floats(3, 3, 4, 2), **STRIDED, padding="SAME"),
    *convolutions("Conv3D", VOLUME, floats(2, 3, 2, 2, 3), strides=[1, 2, 1, 2, 1], padding="SAME"),
    *pools("SAME"),
    *pools("VALID"),
]


def results(op, inputs, attrs):
    outputs = getattr(ab.ops, op)(*inputs, **attrs)
    return outputs if isinstance(outputs, list | tuple) else [outputs]


@pytest.mark.parametrize(("op", "inputs", "attrs"), ARITHMETIC + ARRAYS + WINDOWS)
def test_the_device_agrees_with_the_host(op, inputs, attrs):
    expected = results(op, inputs, attrs)
    with ab.ParallelDevice(["XLA_CPU:1"]) as device:
        actual = results(op, inputs, attrs)
    for theirs, ours in zip(actual, expected, strict=True):
        value = device.unpack(theirs)[0].numpy()
        assert value.dtype == ours.dtype
        np.testing.assert_allclose(value, ours.numpy(), rtol=2e-5, atol=1e-4, strict=True)
    # An op without a rule would pass the above too, on the host.
    with ab.ParallelDevice(["GPU:0"]), pytest.raises(ab.UnimplementedError, match="no compiler"):
        results(op, inputs, attrs)


@pytest.mark.parametrize(
    ("op", "inputs", "message"),
    [
        ("GatherV2", (X, ints(1, 3), ZERO), r"not in \[0, 3\)"),
        ("FloorDiv", (WHOLE, WHOLE), "by zero"),
        ("SparseSoftmaxCrossEntropyWithLogits", (X, ints(0, 4, 1)), "label"),
        ("AddV2", (X, X.T), "broadcast"),
    ],
)
def test_what_the_host_refuses_the_device_does_too(op, inputs, message):
    with ab.ParallelDevice(["XLA_CPU:0"]), pytest.raises(ab.InvalidArgumentError, match=message):
        results(op, inputs, {})
