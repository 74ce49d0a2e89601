import ctypes
import gc
import os
import weakref

import anabranch as ab
import numpy as np
import pytest
from anabranch import ops

X = np.arange(1, 7, dtype=np.float32).reshape(2, 3)


@pytest.mark.parametrize(
    "formula",
    [
        lambda x: 2 * x - x / 4 + 1,
        lambda x: X - (-x) ** 2 % 5,
        lambda x: x @ X.T,
        lambda x: (x > 2) & ~(x == 5),
        lambda x: x[-1, ::-2],
        lambda x: x[..., None, 1:].sum(0),
        lambda x: x.astype(np.int32) // 2 / 4,
        lambda x: abs(x - 3).reshape(3, 2).mean(),
    ],
)
def test_operators_agree_with_numpy(formula):
    got, want = formula(ab.constant(X)), formula(X)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    np.testing.assert_allclose(got.numpy(), want, rtol=1e-6)


def test_ops_take_lists_names_and_attributes():
    values, indices = ops.TopKV2(X, k=1)
    assert (values.numpy().tolist(), indices.numpy().tolist()) == ([[3], [6]], [[2], [2]])
    assert ops.ConcatV2([ab.constant(X), [[0, 0, 0]]], 0).shape == (3, 3)
    assert len(ops.Split(1, X, num_split=3)) == 3
    assert ops.StringJoin(["a", "b"], separator="-").numpy() == b"a-b"
    assert ops.MaxPool(
        X[None, ..., None], ksize=[1, 2, 2, 1], strides=[1] * 4, padding="VALID"
    ).shape == (1, 1, 2, 1)
    with pytest.raises(AttributeError, match="Frob"):
        ops.Frob(X)
    with pytest.raises(ValueError, match="cannot hold"):
        ab.constant([1]) + 0.5


def test_a_constant_is_a_copy_and_its_view_is_read_only():
    source = X.copy()
    tensor = ab.constant(source)
    source[:] = 0
    assert np.array_equal(tensor, X)
    assert not np.asarray(tensor).flags.writeable


def test_a_parallel_device_packs_runs_and_unpacks():
    device = ab.ParallelDevice(2)
    x = device.pack([3.0, -2.0])
    with device:
        weight = ab.Variable(10.0)
        with ab.GradientTape() as tape:
            y = weight * x + ab.constant(1.0)
    weight.assign_sub(tape.gradient(y, weight))
    assert list(map(float, device.unpack(y))) == [31, -19]
    assert list(map(float, device.unpack(weight))) == [7, 12]
    total = ops.CollectiveReduce(
        x,
        group_size=2,
        group_key=1,
        instance_key=1,
        merge_op="Add",
        final_op="Id",
        subdiv_offsets=[],
    )
    assert repr(total) == '<anabranch.Tensor float32[] {"CPU:0": 1, "CPU:1": 1}>'


def test_gradients_pass_through_a_model():
    model = ab.load("examples/digits/model")
    pixels, step = (
        np.random.default_rng(0).random((1, 64), np.float32) * 8,
        np.eye(1, 64, 20, np.float32) / 100,
    )
    x = ab.constant(pixels)
    with ab.GradientTape() as tape:
        tape.watch(x)
        y = ops.Log(model(x)[0, 0])
    slope, nothing = tape.gradient(y, [x, ab.constant(1.0)])
    assert nothing is None
    assert float(slope[0, 20]) == pytest.approx(
        np.log(model(pixels + step) / model(pixels - step))[0, 0] * 50, rel=0.05
    )


def test_plugins_add_ops():
    ab.load_plugin(os.environ["CLIP_ROWS"])
    assert ops.ClipRows([[6, 8]], limit=5).numpy().tolist() == [[3, 4]]


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "u2", "i8", "?", "c8"])
def test_dlpack_shares_memory_both_ways(dtype):
    array = np.arange(7).astype(dtype)[1:].reshape(2, 3)
    address, alive = array.ctypes.data, weakref.ref(array)
    back = np.from_dlpack(ab.from_dlpack(array))
    assert np.array_equal(ab.from_dlpack(array.T), array.T)
    del array
    assert (back.ctypes.data, back.dtype, alive() is None) == (address, dtype, False)
    del back
    assert alive() is None

    ours = ab.constant(X).astype(dtype)
    assert np.from_dlpack(ours).ctypes.data == np.asarray(ours).ctypes.data


def test_dlpack_shares_an_array_that_is_read_only():
    array = np.frombuffer(np.arange(4, dtype=np.float32).tobytes(), np.float32)
    tensor = ab.from_dlpack(array)
    assert np.asarray(tensor).ctypes.data == array.ctypes.data
    variable = ab.Variable(tensor)
    variable.assign_add(tensor)
    assert (variable.numpy().tolist(), array.tolist()) == ([0, 2, 4, 6], [0, 1, 2, 3])


def test_dlpack_takes_a_producer_from_before_its_version_1():
    class Old:
        def __dlpack__(self):
            return np.ones(2).__dlpack__()

    assert ab.from_dlpack(Old()).numpy().tolist() == [1, 1]


def test_dlpack_gives_all_memory_back():
    count = getattr(ctypes.CDLL(None), "__sanitizer_get_current_allocated_bytes", None)
    if count is None:
        pytest.skip("needs AddressSanitizer")

    def allocated_after(rounds):
        for _ in range(rounds):
            np.from_dlpack(ab.from_dlpack(np.ones(1000)) + 1)
            ab.constant(X).__dlpack__()
        gc.collect()
        return count()

    assert -allocated_after(100) + allocated_after(2000) < 2000
