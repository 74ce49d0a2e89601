"""Exports that tests/data/jax/make.py and make_spec.py wrote, against their recorded results."""

from pathlib import Path

import anabranch as ab
import numpy as np
import pytest

DATA = Path("tests/data/jax")
NEW = DATA / "0.10.2"
RECORDED = [path for path in sorted(DATA.glob("*/*.npz")) if path.stem != "names"]


def recorded(path, prefix):
    with np.load(path) as arrays:
        return {name: arrays[name] for name in arrays if name.startswith(prefix)}


def signature(path):
    return ab.load(path).signatures["serving_default"]


def assert_agrees(got, want):
    assert got.keys() == want.keys()
    for name, expected in want.items():
        assert (got[name].dtype, got[name].shape) == (expected.dtype, expected.shape), name
        if expected.dtype.kind in "biu":
            np.testing.assert_array_equal(got[name], expected, name)
        else:
            tolerance = 100 * np.finfo(expected.dtype).eps
            np.testing.assert_allclose(got[name], expected, tolerance, tolerance, err_msg=name)


@pytest.mark.parametrize("path", RECORDED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_agrees_with_what_was_recorded(path):
    model = path.with_suffix(".mlirbc" if path.parent.name == "spec" else ".jax")
    assert_agrees(signature(model)(recorded(path, "args")), recorded(path, "output"))


@pytest.mark.parametrize("path", sorted(DATA.glob("*/names.jax")), ids=str)
def test_keys_and_positions_name_the_inputs_and_outputs(path):
    inputs = recorded(path.with_suffix(".npz"), "args").values()
    want = recorded(path.with_suffix(".npz"), "output").values()
    got = signature(path)(
        dict(zip(["args_0_image", "args_0_unused", "args_1"], inputs, strict=True))
    )
    assert_agrees(got, dict(zip(["best_0", "best_1", "scores"], want, strict=True)))


def test_open_sizes_take_any_value_that_the_export_allows():
    run = signature(NEW / "open_sizes.jax")
    assert run(np.ones((1, 10, 4), "f4"), np.zeros(1, "i4"))["output_0"].shape == (1, 8)
    with pytest.raises(ab.Error, match="Division had remainder 1"):
        run(np.ones((1, 7, 4), "f4"), np.zeros(1, "i4"))


def test_a_saved_copy_gives_the_same(tmp_path):
    ab.load(NEW / "open_sizes.jax").save(tmp_path / "copy")
    path = NEW / "open_sizes.npz"
    assert_agrees(signature(tmp_path / "copy")(recorded(path, "args")), recorded(path, "output"))


def test_batch_norms_follow_their_formulas():
    x, v = np.random.default_rng(0).normal(size=(2, 3, 2)).astype("f4"), np.float32([1, -2, 3])
    scale, axes = v[:, None], (0, 2)
    mean, variance = x.mean(axes)[:, None], x.var(axes)[:, None]
    deviation = np.sqrt(variance + 0.25)
    normal = (x - mean) / deviation
    dy = (x - scale) / deviation * scale + mean
    dx = (
        (dy - dy.mean(axes)[:, None] - normal * (dy * normal).mean(axes)[:, None])
        * scale
        / deviation
    )
    want = [normal * scale + scale, variance[:, 0], dy, dx, (dy * normal).sum(axes), dy.sum(axes)]
    got = signature(DATA / "spec/batch_norms.mlirbc")(x, v)
    assert_agrees(got, {f"output_{i}": y for i, y in enumerate(want)})


def test_quantized_types_round_and_clip_to_their_grids():
    def grid(x, scale, zero, least=-128):
        return (np.rint(np.clip(x / scale + zero, least, least + 255)) - zero) * np.float32(scale)

    x = np.float32([[0.1, -0.52, 1.7], [5, -2.2, 40]])
    q = grid(x, 0.03, -3)
    want = [
        grid(q + q, 0.02, 5),
        np.stack([grid(x[0], 0.01, 128, 0), grid(x[1], 0.5, 200, 0)]),
        q.T,
        np.maximum(q, np.float32([[4, 1, 6], [103, -97, 3]]) * 0.03),
        x @ np.float32([[0.5, -16], [3.5, -4], [0, 6]]),
    ]
    got = signature(DATA / "spec/quantized.mlirbc")(x)
    assert_agrees(got, {f"output_{i}": y for i, y in enumerate(want)})


def test_custom_calls_may_give_tuples():
    a = np.float32([[1, 2, 3], [7, 5, 4], [6, 9, 8]])
    values, lu, order = signature(DATA / "spec/tupled_calls.mlirbc")(a).values()
    np.testing.assert_allclose(values, np.linalg.eigvalsh(a), 1e-5)
    np.testing.assert_allclose((np.tril(lu, -1) + np.eye(3)) @ np.triu(lu), a[order], 1e-5)


def test_the_checks_of_test_programs_are_made():
    run = signature(DATA / "spec/checks.mlirbc")
    run(np.array([1 + 2**-22, np.nan], "f4"), np.array([1, 2], "i4"))
    for x, n, check in [(1.01, 2, "almost_eq"), (1 + 2**-21, 2, "close"), (1, 3, "eq")]:
        with pytest.raises(ab.Error, match=f"check.expect_{check}"):
            run(np.array([x, np.nan], "f4"), np.array([1, n], "i4"))


@pytest.mark.parametrize(
    ("name", "word"), [("unknown_call", "my_kernel"), ("unknown_op", "outfeed")]
)
def test_what_is_unsupported_is_named(name, word):
    with pytest.raises(NotImplementedError, match=word):
        signature(DATA / f"spec/{name}.mlirbc")(np.ones(2, "f4"))


@pytest.mark.parametrize("path", [NEW / "names.jax", DATA / "spec/edges.mlirbc"], ids=str)
def test_a_truncated_file_is_an_error(path, tmp_path):
    whole = path.read_bytes()
    for size in range(1, len(whole) - 8, 7):
        (tmp_path / "model").write_bytes(whole[:size])
        with pytest.raises(ab.Error):
            ab.load(tmp_path / "model")


def test_newer_bytecode_and_text_are_refused_with_the_reason(tmp_path):
    whole = (DATA / "spec/edges.mlirbc").read_bytes()
    (tmp_path / "newer").write_bytes(whole[:4] + bytes([99 << 1 | 1]) + whole[5:])
    with pytest.raises(NotImplementedError, match="version 99"):
        ab.load(tmp_path / "newer")
    with pytest.raises(NotImplementedError, match="stablehlo-translate --serialize"):
        ab.load(DATA / "spec.mlir")
